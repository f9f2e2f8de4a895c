/* One verdict on the whole of two runs. docs/comparing.md gives the rules. */
#pragma once

#include "profile/profile.h"
#include "report/change.h"

enum outcome {
	OUTCOME_SAME,
	OUTCOME_UNSURE,
	OUTCOME_SLOWER,
	OUTCOME_FASTER,
};

/* One run's whole measure. */
struct run_total {
	double amount;
	double variance; /* of `amount`, from sampling */
	double samples;	 /* real ones */
};

struct overall {
	enum outcome verdict, by_measure, by_elapsed;
	double bar;	       /* the smallest relative change that counts */
	double change;	       /* relative, of the measure; not finite from nothing */
	double samples_needed; /* in each profile; not finite unless the verdict is unsure */
	/* Of a command; else not finite. In `queued_ms`, one of its threads waited for a CPU. */
	double elapsed_ms[SIDE_COUNT], queued_ms[SIDE_COUNT];
};

/* Whether Plumbline recorded it for some time, and not for as long as a command took. */
bool is_timed_recording(const struct profile *profile);
/* The length, without the gaps. */
double recorded_ms(const struct profile *profile);

/* Unchanged, NEW's measure would be `length_ratio` times OLD's. Parts have no elapsed time. */
struct overall overall_judge(const struct profile *const profiles[SIDE_COUNT],
			     const struct run_total totals[SIDE_COUNT], double length_ratio,
			     double bar, bool are_parts);
