/*
 * How long each timer's interrupt keeps a loop from its work. Usage: gaps SECONDS RATE...
 *
 * The loop reads the clock and notes every jump. A jump belongs to a timer if there is another one
 * period before it and one after, so timers that run at once can be compared under the same noise.
 */
#include <stdbool.h>
#include <stdio.h>

#include "spin.h"

enum {
	GAP_LIMIT = 100000
};

#define SHORTEST_GAP_S 1e-6
#define JITTER_S 15e-6

static double starts[GAP_LIMIT], lengths[GAP_LIMIT];
static size_t gap_count;

static FRAME void note_gaps(double seconds)
{
	double last = seconds_on(CLOCK_MONOTONIC), end = last + seconds;

	while (last < end && gap_count < GAP_LIMIT) {
		double now = seconds_on(CLOCK_MONOTONIC);

		if (now - last > SHORTEST_GAP_S) {
			starts[gap_count] = last;
			lengths[gap_count++] = now - last;
		}
		last = now;
	}
}

static int compare(const void *left, const void *right)
{
	double difference = *(const double *)left - *(const double *)right;

	return (difference > 0) - (difference < 0);
}

static int compare_roughly(const void *left, const void *right)
{
	double difference = *(const double *)left - *(const double *)right;

	return (difference > JITTER_S) - (difference < -JITTER_S);
}

static bool has_gap_at(double time)
{
	return bsearch(&time, starts, gap_count, sizeof(*starts), compare_roughly);
}

static double median_gap_s(double period_s)
{
	static double found[GAP_LIMIT];
	size_t count = 0;

	for (size_t i = 0; i < gap_count; i++)
		if (has_gap_at(starts[i] - period_s) && has_gap_at(starts[i] + period_s))
			found[count++] = lengths[i];
	qsort(found, count, sizeof(*found), compare);
	return count ? found[count / 2] : 0;
}

int main(int argc, char **argv)
{
	note_gaps(number_argument(argc, argv, 1, 1));
	for (int i = 2; i < argc; i++)
		printf("us at %s Hz: %.3f\n", argv[i],
		       1e6 * median_gap_s(1 / number_argument(argc, argv, i, 1)));
	return 0;
}
