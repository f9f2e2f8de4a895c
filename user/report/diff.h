/* What changed between two profiles, function by function. A diff borrows both. */
#pragma once

#include "report/overall.h"
#include "report/print.h"
#include "report/tally.h"

enum {
	DEFAULT_THRESHOLD_PERCENT = 5
};

struct diff_options {
	double threshold; /* the smallest relative change that matters */
	bool is_absolute; /* compare times as they are, not against the unchanged code */
	bool is_of_parts; /* two stretches of one profile, whose lengths say nothing of its work */
};

struct diff_side {
	const char *path;
	struct tally tally;
	uint32_t *name_of_func;
	struct cost *costs, *counts; /* by name: the times, and the real samples */
	struct run_total whole;
	double unit; /* the intervals that one of a change's samples stands for */
};

struct diff {
	struct diff_options options;
	struct diff_side sides[SIDE_COUNT];
	struct string_table names;   /* stable ones, common to both sides */
	struct change *self, *total; /* by name */
	bool *is_more_than_passage;  /* by name; see struct origins */
	double scale;		     /* the unchanged code's time in NEW over that in OLD */
	bool is_per_second;	     /* the recordings' lengths say nothing about the work */
	double length_ratio;	     /* NEW's over OLD's if so, else 1 */
	size_t slower, faster;	     /* functions, without those that only call one */
	struct overall overall;
};

/* That of the function's own code, or else that of all it calls. */
enum verdict diff_verdict_of(const struct diff *diff, size_t name);

/* Fails if there are no samples to compare. Call the deinit after a failure too. */
struct error *diff_init(struct diff *diff, const struct profile *const profiles[SIDE_COUNT],
			const char *const paths[SIDE_COUNT], struct diff_options options);
void diff_deinit(struct diff *diff);

struct error *diff_print(const struct diff *diff, const struct report_style *style);
/* The verdict on the whole, as a word. */
const char *diff_outcome_name(const struct diff *diff);
