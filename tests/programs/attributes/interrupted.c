/*
 * interrupted none|scopes|context|ids SECONDS: prints the median length in nanoseconds of the times
 * that it was interrupted with attributes, and of those without, taking turns. `ids` has a new
 * trace for every sample.
 */
#define _GNU_SOURCE
#include <plumbline/marker.h>
#include <stdio.h>

#include "attributes/context.h"
#include "spin.h"

enum {
	SHORTEST_NS = 2000,
	LONGEST_NS = 100000
};

static struct record record;
static unsigned int counts[2][LONGEST_NS];

FRAME static void watch(unsigned int *lengths, int changes_trace)
{
	double last = seconds_on(CLOCK_MONOTONIC), end = last + 0.002;

	while (last < end) {
		double now = seconds_on(CLOCK_MONOTONIC);
		long gap_ns = (long)((now - last) * 1e9);

		last = now;
		if (gap_ns < SHORTEST_NS || gap_ns >= LONGEST_NS)
			continue;
		lengths[gap_ns]++;
		if (changes_trace)
			memcpy(record.trace_id, &now, sizeof(now));
		last = seconds_on(CLOCK_MONOTONIC);
	}
}

static int median(const unsigned int *lengths)
{
	long total = 0;
	int at = 0;

	for (int i = 0; i < LONGEST_NS; i++)
		total += lengths[i];
	for (total /= 2; total > 0; at++)
		total -= lengths[at];
	return at;
}

int main(int argc, char **argv)
{
	publish_process();
	fill_record(&record, 1, "/checkout/pay");
	for (int i = 0; i < number_argument(argc, argv, 2, 1) / 0.004; i++) {
		if (strcmp(argv[1], "scopes") == 0) {
			PLUMBLINE_ATTRIBUTE("tenant", "big");
			PLUMBLINE_ATTRIBUTE("route", "/checkout/pay");
			watch(counts[0], 0);
		} else {
			otel_thread_ctx_v1 = strcmp(argv[1], "none") ? &record : NULL;
			watch(counts[0], strcmp(argv[1], "ids") == 0);
			otel_thread_ctx_v1 = NULL;
		}
		watch(counts[1], 0);
	}
	printf("%d %d\n", median(counts[0]), median(counts[1]));
	return 0;
}
