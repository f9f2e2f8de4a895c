/*
 * Each step is tried as the start of a jump and of a ramp, by least squares on the rates, weighted
 * by the time recorded. The best fit has to stand out from what it leaves unexplained.
 */
#include "report/turning_point.h"

#include <math.h>

/* In standard errors. It is high because the best of some hundred fits is taken. */
#define LEAST_SIGNIFICANCE 6
#define LEAST_CHANGE_SHARE 0.2

enum {
	LEAST_STEPS_ON_A_SIDE = 2,
	MOST_STEPS_TRIED = 500,
};

/* Of rate = before + slope * shape. */
struct fit {
	struct turning_point point;
	double slope;
	double explained; /* the sum of squares */
};

static double shape_at(struct turning_point point, size_t step)
{
	if (step < point.step)
		return 0;
	return point.is_gradual ? (double)(step - point.step) + 0.5 : 1;
}

static struct fit fit_at(const struct trend *trend, const double *line, struct turning_point point)
{
	double time_ns = 0, value = 0, shapes = 0, squares = 0, products = 0, last_shape = 0;
	size_t steps[2] = { 0 };

	for (size_t step = 0; step < trend->step_count; step++) {
		double weight = trend->recorded_ns[step], shape = shape_at(point, step);

		if (!weight)
			continue;
		steps[step >= point.step]++;
		time_ns += weight;
		value += line[step];
		shapes += weight * shape;
		squares += weight * shape * shape;
		products += line[step] * shape;
		last_shape = shape;
	}
	if (steps[0] < LEAST_STEPS_ON_A_SIDE || steps[1] < LEAST_STEPS_ON_A_SIDE)
		return (struct fit){ 0 };
	double spread = squares - shapes * shapes / time_ns;
	double slope = (products - shapes * value / time_ns) / spread;

	point.before = (value - slope * shapes) / time_ns;
	point.after = point.before + slope * last_shape;
	return (struct fit){ point, slope, slope * slope * spread };
}

/* The variance that chance gives a step's weighted rate. */
static double noise_of(const struct trend *trend, const double *line, const struct fit *fit)
{
	double squares = 0, products = 0, last = 0, steps = 0, value = 0, time_ns = 0;

	for (size_t step = 0; step < trend->step_count; step++) {
		double weight = trend->recorded_ns[step];

		if (!weight)
			continue;
		double expected = fit->point.before + fit->slope * shape_at(fit->point, step);
		double residual = (line[step] / weight - expected) * sqrt(weight);

		squares += residual * residual;
		products += residual * last;
		last = residual;
		steps++;
		value += line[step];
		time_ns += weight;
	}
	/* Load that comes in waves gives fewer independent steps. */
	double correlation = squares ? fmin(fmax(products / squares, 0), 0.95) : 0;

	return fmax(squares / (steps - 2) * (1 + correlation) / (1 - correlation),
		    trend->sample_value * value / time_ns);
}

bool find_turning_point(const struct trend *trend, const double *line, struct turning_point *found)
{
	const size_t stride = trend->step_count / MOST_STEPS_TRIED + 1;
	struct fit best = { 0 };

	for (size_t step = 0; step < trend->step_count; step += stride)
		for (int is_gradual = 0; is_gradual < 2; is_gradual++) {
			struct fit fit =
				fit_at(trend, line, (struct turning_point){ step, is_gradual });

			if (fit.explained > best.explained)
				best = fit;
		}
	*found = best.point;
	found->before = fmax(found->before, 0);
	found->after = fmax(found->after, 0);
	return best.explained > 0 &&
	       best.explained > pow(LEAST_SIGNIFICANCE, 2) * noise_of(trend, line, &best) &&
	       fabs(found->after - found->before) >
		       LEAST_CHANGE_SHARE * fmin(found->before, found->after);
}
