/*
 * A profile's samples, added up by stack and by any grouping of stacks, in linear time. A tally
 * borrows its profile, whose tables must not grow meanwhile.
 */
#pragma once

#include "profile/profile.h"

/* Of the profile's measure, which is CPU time as a rule, and of waits; see profile_step(). */
struct weight {
	double measured, wait;
};

/* Of the samples that end in something, and of those that pass through it. */
struct cost {
	struct weight self, total;
};

/*
 * Funcs with one name in one library are one function, whichever files their lines are in. A
 * script's file is its library, since many files have a `main` or a `<module>`.
 */
struct function {
	string_id name;
	string_id library; /* may be none */
};

struct task_usage {
	double cpu_ns; /* by the kernel's accounting */
	struct weight weight;
};

/* What a sample adds to a tally. */
enum weighing {
	WEIGH_VALUE,
	WEIGH_COUNT,	/* the real samples behind it */
	WEIGH_VARIANCE, /* what chance adds to its value; a wait is timed, and so adds little */
};

struct tally {
	const struct profile *profile;
	enum weighing weighing; /* holds from the next tally_recount() on */
	struct weight sum;
	double cpu_ns; /* of all threads */
	struct cost *stacks;
	struct task_usage *threads; /* nothing for a CPU track */
	struct table functions;
	/* Those of each stack's last frame, kept close together for the passes over stacks. */
	uint32_t *function_of_stack;
	uint8_t *category_of_stack;
	bool *is_notice;       /* by function: whether it is an `[incomplete stack: REASON]` */
	uint32_t *depth_first; /* every stack, each followed by its descendants */
	uint32_t *subtree_sizes;
	uint32_t *end_of_wait; /* by stack, the one that a wait there counts for; may be NULL */
};

void tally_init(struct tally *tally, const struct profile *profile);
void tally_deinit(struct tally *tally);
/* Counts again, taking only the samples in [from_ns, to_ns). */
void tally_recount(struct tally *tally, int64_t from_ns, int64_t to_ns);

/*
 * The cost of each group, for the caller to free. A stack's group may be none. A sample counts once
 * in a group's total, however often its stack passes through the group.
 */
struct cost *tally_groups(const struct tally *tally, const uint32_t *group_of_stack,
			  uint32_t group_count);

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->measured += more.measured;
	sum->wait += more.wait;
}

static inline struct weight sample_weight(const struct tally *tally,
					  const struct profile_sample *sample)
{
	const struct profile *profile = tally->profile;
	double weight = (double)sample->value / profile_step(profile, sample->series);

	if (tally->weighing == WEIGH_COUNT)
		weight = sample->count;
	else if (tally->weighing == WEIGH_VARIANCE && sample->series != SERIES_WAIT)
		weight *= weight / (sample->count ?: 1);
	return (struct weight){ profile_measures(profile, sample->series) ? weight : 0,
				sample->series == SERIES_WAIT ? weight : 0 };
}

struct series_total {
	double value, samples; /* in the series' unit; the real ones */
};

/* By series, for the caller to free. */
struct series_total *total_each_series(const struct profile *profile);

/* The weight of the samples on a CPU, whichever time is the measure. Not finite if left out. */
static inline double tally_on_cpu(const struct tally *tally)
{
	if (tally->profile->measure != SERIES_CPU)
		return __builtin_nan("");
	return tally->sum.measured - (tally->profile->waits == WAITS_ADDED ? tally->sum.wait : 0);
}

static inline bool ends_in_script(const struct profile *profile, uint32_t stack)
{
	return profile_func(profile, profile_leaf(profile, stack)->func)->flags & FUNC_IS_SCRIPT;
}

/* These two give NULL for no function. Of a script's path, only its folder and name are given. */
const char *tally_function_name(const struct tally *tally, uint32_t function);
const char *tally_function_library(const struct tally *tally, uint32_t function);

/* Whether a name was made up from an address, for code with no symbol. */
bool is_made_up_name(const char *name);

/* The length of all the profile's gaps. */
double unrecorded_ms(const struct profile *profile);
double ns_to_ms(double ns);
/* Of a weight of the measure: in milliseconds if that is a time, else in its own unit. */
double weight_to_amount(const struct profile *profile, double weight);
double weight_to_ms(const struct profile *profile, double weight);

/* Not finite if the whole is 0. */
static inline double share_of(double part, double whole)
{
	return whole ? part / whole : __builtin_nan("");
}
