#include "report/overall.h"

#include <math.h>

#include "report/tally.h"

/* Chance exceeds this many standard deviations, in one direction, once in a hundred times. */
#define CRITICAL_DEVIATIONS 2.33
/* Starting and ending a command varies by about this much. */
#define ELAPSED_JITTER_MS 20

static bool has_command(const struct profile *profile)
{
	return profile_fact_text(profile, SETTINGS_SECTION, "targets.command");
}

bool is_timed_recording(const struct profile *profile)
{
	return profile_fact_text(profile, SETTINGS_SECTION, "sampling.rate") &&
	       !has_command(profile);
}

double recorded_ms(const struct profile *profile)
{
	return ns_to_ms((double)profile->end_ns - profile->begin_ns) - unrecorded_ms(profile);
}

static bool waits_for_cpu(const struct profile *profile, const struct profile_sample *sample)
{
	return sample->series == SERIES_WAIT && sample->stack != NO_INDEX &&
	       profile_string_is(
		       profile,
		       profile_func(profile, profile_leaf(profile, sample->stack)->func)->name,
		       FRAME_WAITING_FOR_CPU);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->start_ns, ((const struct span *)b)->start_ns);
}

static double queued_ms(const struct profile *profile)
{
	CLEANUP(vec_free) struct span_vec spans = { 0 };
	double total_ns = 0, covered_ns = profile->begin_ns;

	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			if (!thread->is_cpu_track && waits_for_cpu(profile, sample))
				vec_push(&spans, (struct span){ sample->time_ns - sample->value,
								sample->time_ns });
	vec_sort(&spans, compare_starts);
	vec_for_each(span, &spans) {
		total_ns += fmax(span->end_ns - fmax(span->start_ns, covered_ns), 0);
		covered_ns = fmax(covered_ns, span->end_ns);
	}
	return ns_to_ms(total_ns);
}

static enum outcome beyond(double change, double limit)
{
	return change > limit ? OUTCOME_SLOWER : change < -limit ? OUTCOME_FASTER : OUTCOME_SAME;
}

static void judge_measure(struct overall *overall, const struct run_total totals[SIDE_COUNT],
			  double length_ratio)
{
	double old = totals[OLD].amount, new = totals[NEW].amount / length_ratio;
	double margin = CRITICAL_DEVIATIONS *
			sqrt(totals[OLD].variance + totals[NEW].variance / pow(length_ratio, 2));

	overall->change = share_of(new - old, old);
	overall->by_measure = beyond(new - old, fmax(overall->bar * fmin(old, new), margin));
	if (overall->by_measure != OUTCOME_SAME || margin <= overall->bar * fmax(old, new))
		return;
	overall->by_measure = OUTCOME_UNSURE;
	/* Samples of unequal weight tell less than as many equal ones. */
	double waste = 0;

	for (int side = 0; side < SIDE_COUNT; side++)
		waste = fmax(waste, totals[side].samples * totals[side].variance /
					    pow(totals[side].amount, 2));
	overall->samples_needed =
		ceil(SIDE_COUNT * waste * pow(CRITICAL_DEVIATIONS / overall->bar, 2));
}

/* A busy machine makes a command wait for a CPU, so the change has to remain without that time. */
static void judge_elapsed(struct overall *overall, const struct profile *const profiles[SIDE_COUNT])
{
	double *elapsed = overall->elapsed_ms, *queued = overall->queued_ms;

	for (int side = 0; side < SIDE_COUNT; side++) {
		elapsed[side] = ns_to_ms((double)profiles[side]->end_ns - profiles[side]->begin_ns);
		queued[side] = queued_ms(profiles[side]);
	}
	double limit_ms = fmax(overall->bar * fmin(elapsed[OLD], elapsed[NEW]), ELAPSED_JITTER_MS);
	double change_ms = elapsed[NEW] - elapsed[OLD];

	if (beyond(change_ms, limit_ms) == beyond(change_ms - queued[NEW] + queued[OLD], limit_ms))
		overall->by_elapsed = beyond(change_ms, limit_ms);
}

struct overall overall_judge(const struct profile *const profiles[SIDE_COUNT],
			     const struct run_total totals[SIDE_COUNT], double length_ratio,
			     double bar, bool are_parts)
{
	struct overall overall = { .bar = bar,
				   .samples_needed = NAN,
				   .elapsed_ms = { NAN, NAN },
				   .queued_ms = { NAN, NAN } };

	judge_measure(&overall, totals, length_ratio);
	if (!are_parts && has_command(profiles[OLD]) && has_command(profiles[NEW]) &&
	    profiles[OLD]->measure == SERIES_CPU && profiles[OLD]->waits == WAITS_BESIDE)
		judge_elapsed(&overall, profiles);
	overall.verdict =
		overall.by_elapsed == OUTCOME_SAME ? overall.by_measure : overall.by_elapsed;
	if (overall.verdict != OUTCOME_UNSURE)
		overall.samples_needed = NAN;
	return overall;
}
