/* What changed in CPU time between two profiles, function by function. A diff borrows both. */
#pragma once

#include "report/change.h"
#include "report/print.h"
#include "report/tally.h"

struct diff_options {
	double threshold; /* the smallest relative change that matters */
	bool is_absolute; /* compare times as they are, not against the unchanged code */
};

struct diff_side {
	const char *path;
	struct tally tally;
	uint32_t *name_of_func;
};

struct diff {
	struct diff_options options;
	struct diff_side sides[SIDE_COUNT];
	struct string_table names;   /* stable ones, common to both sides */
	struct change *self, *total; /* by name */
	double scale;		     /* the unchanged code's time in NEW over that in OLD */
};

/* Fails if either has no CPU samples. Call the deinit after a failure too. */
struct error *diff_init(struct diff *diff, const struct profile *const profiles[SIDE_COUNT],
			const char *const paths[SIDE_COUNT], struct diff_options options);
void diff_deinit(struct diff *diff);

struct error *diff_print(const struct diff *diff, const struct report_style *style);
struct error *diff_save_flame_graph(const struct diff *diff, const char *path);
