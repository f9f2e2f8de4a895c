/* Finding the moment at which a line of a trend changed. */
#pragma once

#include "profile/trend.h"

struct turning_point {
	size_t step;	      /* the first that differs */
	bool is_gradual;      /* it grew or fell from then on, and did not jump */
	double before, after; /* a nanosecond; if it is gradual, `after` is where it has got to */
};

/* Yields whether there is one that the line's own unrest does not explain. */
bool find_turning_point(const struct trend *trend, const double *line, struct turning_point *found);
