/*
 * Telling a real change in a function's sample count from noise.
 *
 * Two recordings differ in rate, in length and in the machine's speed, which all multiply every
 * count alike. So a function is measured against a *baseline*: the functions that did not change.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	OLD,
	NEW,
	SIDE_COUNT
};

enum verdict {
	VERDICT_NOISE,
	VERDICT_SMALL, /* real, but under the threshold */
	VERDICT_SLOWER,
	VERDICT_FASTER,
};

struct change {
	double samples[SIDE_COUNT];
	/*
	 * How far the function ran at other times than the rest: from 0 if they took turns all
	 * along, to 1 if it had a phase to itself, when the machine may have been faster or slower.
	 */
	double apartness[SIDE_COUNT];
	bool is_in_baseline;

	double scaled_new_samples; /* what NEW would have had under OLD's conditions */
	double margin_samples;	   /* about the largest difference that noise explains */
	enum verdict verdict;
};

struct baseline {
	double samples[SIDE_COUNT];
	bool is_exact; /* the ratio of `samples` is given, not measured */
};

/*
 * Chooses the baseline among disjoint counts. `rate_ratio` is NEW's sampling rate over OLD's, and
 * `threshold` the smallest relative change that matters.
 */
struct baseline baseline_choose(struct change *changes, size_t count, double rate_ratio,
				double threshold);

/* Completes each change. The chance that noise alone gets any past VERDICT_NOISE is at most 1%. */
void changes_judge(struct change *changes, size_t count, struct baseline baseline,
		   double threshold);

static inline bool verdict_is_significant(enum verdict verdict)
{
	return verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
}
