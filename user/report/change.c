#include "report/change.h"

#include <math.h>

#define FALSE_ALARM_CHANCE 0.01
/* The standard deviation that is assumed for the machine's speed between phases of one run. */
#define PHASE_DRIFT 0.05
/* A share that wanders is taken to stay put for this many periods. */
#define WANDER_PERIODS 4
/* A score that is this share of another explains the counts about as well. */
#define SCORE_TIE 0.8
/* A baseline is not given up lightly for less than this share of it. */
#define REMNANT_SHARE 0.1
/* The kernel also works for the machine's other load, so its changes must be this much larger. */
#define KERNEL_THRESHOLD_FACTOR 3
/* The score of two standard deviations. */
#define MOVED_SCORE 4
/* An exact ratio is treated as one measured from this many times more samples. */
#define EXACT_WEIGHT 1e9

enum {
	/* Fewer can show nothing, and testing them would only raise the bar for the others. */
	FEWEST_SAMPLES = 10,
	BASELINE_ROUND_LIMIT = 64,
};

static double sum_of(const double samples[SIDE_COUNT])
{
	return samples[OLD] + samples[NEW];
}

void change_add_period(struct change *change, int side, double samples, double period_samples,
		       double all_samples)
{
	struct unevenness *unevenness = &change->unevenness[side];
	double own = change->samples[side], rest = all_samples - own;

	if (!own || !rest)
		return;
	double lead = samples / own - (period_samples - samples) / rest;

	/* The total variation distance, and the autocovariance at a lag of one period. */
	unevenness->apartness += fabs(lead) / 2;
	unevenness->persistence += lead * unevenness->last_lead;
	unevenness->last_lead = lead;
}

/* The score that noise is unlikely to reach in any of these tests (Bonferroni's correction). */
static double critical_score(const struct change *changes, size_t count)
{
	double tests = 0, low = 0, high = 10;

	for (size_t i = 0; i < count; i++)
		tests += sum_of(changes[i].samples) >= FEWEST_SAMPLES;
	while (high - low > 1e-3) {
		double z = (low + high) / 2;

		if (erfc(z / M_SQRT2) * fmax(tests, 1) > FALSE_ALARM_CHANCE)
			low = z;
		else
			high = z;
	}
	return high * high;
}

/* What a change is held against: the baseline, without the change itself. */
static struct baseline rest_of(struct baseline baseline, const struct change *change)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		if (baseline.is_exact)
			baseline.samples[side] *= EXACT_WEIGHT;
		else if (change->is_in_baseline)
			baseline.samples[side] -= change->samples[side];
	return baseline;
}

static double new_share(const struct change *change, struct baseline rest)
{
	return (change->samples[NEW] + rest.samples[NEW]) /
	       (sum_of(change->samples) + sum_of(rest.samples));
}

/* The variance of the logarithm of the change's ratio over the rest's, from sampling alone. */
static double sampling_variance(const struct change *change, struct baseline rest)
{
	double share = new_share(change, rest);

	return (fmax(change->coarseness, 1) / sum_of(change->samples) + 1 / sum_of(rest.samples)) /
	       (share * (1 - share));
}

/*
 * What the machine adds to that. A function that runs at other times than the rest may meet another
 * speed, and a neighbour on the same core slows some code more than other code while it is there.
 */
static double drift_variance(const struct change *change, struct baseline rest)
{
	double variance = 0;

	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct unevenness *unevenness = &change->unevenness[side];
		double of_phases = pow(PHASE_DRIFT * unevenness->apartness, 2);
		/* Sampling alone gives about as much as is taken off. */
		double of_wandering = WANDER_PERIODS * unevenness->persistence -
				      1 / fmax(change->samples[side], 1);

		variance += fmin(fmax(of_phases, of_wandering), pow(PHASE_DRIFT, 2));
	}
	return rest.is_exact ? 0 : variance;
}

static double deviance(const double samples[SIDE_COUNT], double share)
{
	const double expected[SIDE_COUNT] = { sum_of(samples) * (1 - share),
					      sum_of(samples) * share };
	double result = 0;

	for (int side = 0; side < SIDE_COUNT; side++)
		if (samples[side] > 0)
			result += 2 * samples[side] * log(samples[side] / expected[side]);
	return result;
}

/* A G-test, weakened by drift. With no real change, this is a squared standard normal. */
static double score(const struct change *change, struct baseline rest)
{
	if (sum_of(change->samples) < FEWEST_SAMPLES || !sum_of(rest.samples))
		return 0;
	double share = new_share(change, rest), sampling = sampling_variance(change, rest);
	double g = (deviance(change->samples, share) + deviance(rest.samples, share)) /
		   fmax(change->coarseness, 1);

	/* Drift stretches a function's time; it does not make the function appear or vanish. */
	if (!change->samples[OLD] || !change->samples[NEW])
		return g;
	double log_ratio = log(change->samples[NEW] / change->samples[OLD] * rest.samples[OLD] /
			       rest.samples[NEW]);

	return fmin(g, log_ratio * log_ratio / (sampling + drift_variance(change, rest)));
}

static double scaled(const struct change *change, struct baseline baseline)
{
	return change->samples[NEW] * baseline.samples[OLD] / baseline.samples[NEW];
}

static bool is_large(const struct change *change, struct baseline baseline,
		     struct threshold threshold)
{
	double fewest = threshold.samples * (change->is_in_kernel ? KERNEL_THRESHOLD_FACTOR : 1);

	return fabs(scaled(change, baseline) - change->samples[OLD]) >=
	       fmax(threshold.share * change->samples[OLD], fewest);
}

static double speed_change(struct baseline baseline, double rate_ratio)
{
	return fabs(log(baseline.samples[NEW] / baseline.samples[OLD] / rate_ratio));
}

/*
 * Beside one dominant function there may be only interrupts, which follow the machine's load. Such
 * a remnant is a baseline only if it kept its time better, and if the alternative, that it changed
 * itself, is too large to ignore.
 */
static bool can_stand_alone(struct baseline rest, struct baseline whole, double rate_ratio,
			    struct threshold threshold)
{
	const struct change as_change = { { rest.samples[OLD], rest.samples[NEW] } };

	if (!rest.samples[OLD] || !rest.samples[NEW])
		return false;
	return fmax(rest.samples[OLD] / whole.samples[OLD],
		    rest.samples[NEW] / whole.samples[NEW]) >= REMNANT_SHARE ||
	       (speed_change(rest, rate_ratio) < speed_change(whole, rate_ratio) &&
		is_large(&as_change, whole, threshold));
}

static double baseline_score(const struct change *change, struct baseline baseline,
			     double rate_ratio, struct threshold threshold)
{
	struct baseline rest = rest_of(baseline, change);

	if (!change->is_in_baseline || !is_large(change, rest, threshold) ||
	    !can_stand_alone(rest, baseline, rate_ratio, threshold))
		return 0;
	return score(change, rest);
}

/*
 * The function that fits the baseline worst, or NULL if all fit. When only two matter, one getting
 * slower looks just like the other getting faster; then the one that kept its time is believed.
 */
static struct change *worst_fit(struct change *changes, size_t count, struct baseline baseline,
				double rate_ratio, struct threshold threshold)
{
	double critical = critical_score(changes, count), top = 0, least_speed_change = INFINITY;
	struct change *worst = NULL;

	for (size_t i = 0; i < count; i++)
		top = fmax(top, baseline_score(&changes[i], baseline, rate_ratio, threshold));
	for (size_t i = 0; i < count && top > critical; i++) {
		double moved = speed_change(rest_of(baseline, &changes[i]), rate_ratio);

		if (baseline_score(&changes[i], baseline, rate_ratio, threshold) >=
			    top * SCORE_TIE &&
		    moved < least_speed_change) {
			worst = &changes[i];
			least_speed_change = moved;
		}
	}
	return worst;
}

struct baseline baseline_choose(struct change *changes, size_t count, double rate_ratio,
				struct threshold threshold)
{
	struct baseline baseline = { 0 };

	for (size_t i = 0; i < count; i++) {
		changes[i].is_in_baseline = true;
		baseline.samples[OLD] += changes[i].samples[OLD];
		baseline.samples[NEW] += changes[i].samples[NEW];
	}
	for (int round = 0; round < BASELINE_ROUND_LIMIT; round++) {
		struct change *worst = worst_fit(changes, count, baseline, rate_ratio, threshold);

		if (!worst)
			break;
		baseline = rest_of(baseline, worst);
		worst->is_in_baseline = false;
	}
	return baseline;
}

void changes_judge(struct change *changes, size_t count, struct baseline baseline,
		   struct threshold threshold)
{
	double critical = critical_score(changes, count);

	for (struct change *change = changes; change < changes + count; change++) {
		struct baseline rest = rest_of(baseline, change);
		double variance = sampling_variance(change, rest) + drift_variance(change, rest);

		change->scaled_new_samples = scaled(change, baseline);
		change->margin_samples = sqrt(critical * variance) *
					 (change->samples[OLD] + change->scaled_new_samples) / 2;
		if (score(change, rest) <= critical)
			change->verdict = VERDICT_NOISE;
		else if (!is_large(change, baseline, threshold))
			change->verdict = VERDICT_SMALL;
		else if (change->scaled_new_samples > change->samples[OLD])
			change->verdict = VERDICT_SLOWER;
		else
			change->verdict = VERDICT_FASTER;
	}
}

double changes_confirm(struct change *changes, size_t count, struct baseline measured,
		       struct threshold threshold)
{
	double unmoved_samples = 0;

	for (struct change *change = changes; change < changes + count; change++) {
		bool has_risen = scaled(change, measured) > change->samples[OLD];

		if (!verdict_is_significant(change->verdict))
			continue;
		if (!is_large(change, measured, threshold) ||
		    score(change, rest_of(measured, change)) <= MOVED_SCORE) {
			change->verdict = VERDICT_NOISE;
			unmoved_samples += change->samples[OLD];
		} else if (has_risen != (change->verdict == VERDICT_SLOWER)) {
			change->verdict = VERDICT_NOISE;
		}
	}
	return unmoved_samples;
}
