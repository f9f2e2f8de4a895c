/* How far a profile can be trusted: what was lost, where stacks broke, and what has no name. */
#pragma once

#include "report/result_table.h"
#include "report/tally.h"

/* The columns of `breaks`. */
enum {
	BREAK_CPU_SAMPLES,
	BREAK_WAIT_SAMPLES,
	BREAK_CPU_SHARE,
	BREAK_WAIT_SHARE,
	BREAK_REASON,
	BREAK_LIBRARY,
	BREAK_FUNCTION,
};

/* The columns of `unnamed`. */
enum {
	UNNAMED_SELF_SHARE,
	UNNAMED_TOTAL_SHARE,
	UNNAMED_BUILD_ID,
	UNNAMED_LIBRARY,
};

/* The library of code that no file holds. */
#define UNNAMED_NO_FILE "[no file]"

/* Borrows texts from the tally's profile. */
struct quality {
	struct weight complete;	     /* the samples whose stacks reach their root */
	struct result_table breaks;  /* where the others broke, commonest first */
	struct result_table unnamed; /* the libraries with unnamed code on a CPU, hottest first */
};

void quality_init(struct quality *quality, const struct tally *tally);
void quality_deinit(struct quality *quality);

/* A number among the profile's facts, or NaN. */
double fact_number(const struct profile *profile, const char *section, const char *label);

/* Adds the sample counts, the breaks and the libraries without symbols to the profile's facts. */
void quality_add_facts(struct profile *profile);
