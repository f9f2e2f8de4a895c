/* A measure over time, in equal steps: of all samples or of one function, as a whole and by group.
 */
#pragma once

#include "profile/measure.h"

/* How well a function's name fits what was asked for. Higher is better, and 0 is not at all. */
typedef int name_fit(const char *name, const char *wanted);

/* Its texts are borrowed, and each may be NULL. */
struct trend_request {
	/* Only samples with a function of the best fit in their stack count. */
	const char *function;
	name_fit *fit; /* NULL takes the exact name */
	const char *group_key;
	int64_t step_ns;  /* 0 for a round one that gives at most `max_steps` */
	size_t max_steps; /* 0 for the usual number */
};

struct trend {
	struct trend_request request;
	struct span range; /* in Unix time; the first step may begin earlier */
	int64_t begin_unix_ns, step_ns;
	size_t step_count;
	/* Whether a piece counts as a whole in the step in which it begins. */
	bool takes_whole_pieces;

	/* By step. Values are in nanoseconds, bytes or counts. */
	double *recorded_ns; /* the time for which the measure was recorded */
	double *all;
	struct string_table groups; /* "" is that of the samples without the key */
	VEC(double) lines;

	char *measure, *amount; /* as in struct measure_words; NULL until a piece comes */
	enum measure_unit unit;
	double sample_value; /* the most that one sample is known to stand for */
	int best_fit;
	struct string_table functions; /* the names of that fit */
	struct string_table keys, measures;
	struct string_table known_names; /* of functions, in step with their fits */
	struct u32_vec known_fits;
};

/* The first round step of at least `least_ns` that gives few enough, unless one is asked for. */
int64_t trend_choose_step(const struct trend_request *request, int64_t length_ns, int64_t least_ns);
/* Fails if the steps would be too many. Call the deinit after a failure too. */
struct error *trend_init(struct trend *trend, struct trend_request request, struct span unix_range,
			 int64_t begin_unix_ns, int64_t step_ns);
void trend_deinit(struct trend *trend);

/* Adds a piece, whose measure is chosen. */
void trend_add(struct trend *trend, const struct profile *piece);
/* Whether a result of function_totals.h says all that the trend needs to know of its time. */
bool trend_can_use_sums(struct trend *trend, const struct profile *sums);
void trend_add_sums(struct trend *trend, const struct profile *sums);

static inline const double *trend_line(const struct trend *trend, uint32_t group)
{
	return trend->lines.items + group * trend->step_count;
}
