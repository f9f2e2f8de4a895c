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

enum {
	/* A run is cut into this many, to see how evenly a function ran. */
	PERIOD_COUNT = 16
};

/* How a function's samples lie in time, against those of the rest of its profile. */
struct unevenness {
	double apartness;   /* from 0 if they took turns all along, to 1 for a phase of its own */
	double persistence; /* positive if its share stays high or low for several periods */
	double last_lead;
};

struct change {
	/* Its time, in as many samples of one weight as would be worth what the real ones are. */
	double samples[SIDE_COUNT];
	struct unevenness unevenness[SIDE_COUNT];
	double coarseness; /* how many times the usual weight its own samples have, if over 1 */

	double scaled_new_samples; /* what NEW would have had under OLD's conditions */
	double margin_samples;	   /* about the largest difference that noise explains */
	enum verdict verdict;

	bool is_in_kernel;
	bool is_in_baseline;
};

struct baseline {
	double samples[SIDE_COUNT];
	bool is_exact; /* the ratio of `samples` is given, not measured */
};

/* The smallest change that matters must reach both. */
struct threshold {
	double share;	/* of the function's own samples */
	double samples; /* as OLD counts them */
};

/* Takes in the next period: the function's samples in it, everybody's, and the whole run's. */
void change_add_period(struct change *change, int side, double samples, double period_samples,
		       double all_samples);

/* Chooses the baseline among disjoint counts. `rate_ratio` is NEW's sampling rate over OLD's. */
struct baseline baseline_choose(struct change *changes, size_t count, double rate_ratio,
				struct threshold threshold);

/* Completes each change. The chance that noise alone gets any past VERDICT_NOISE is at most 1%. */
void changes_judge(struct change *changes, size_t count, struct baseline baseline,
		   struct threshold threshold);

/*
 * Takes back each verdict that the times as measured do not bear out, which `measured`, an exact
 * baseline, stands for. Returns the samples in OLD of the functions whose time did not move at all.
 */
double changes_confirm(struct change *changes, size_t count, struct baseline measured,
		       struct threshold threshold);

static inline bool verdict_is_significant(enum verdict verdict)
{
	return verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
}
