/*
 * requests SECONDS: serves two requests in turns, each under both kinds of attribute and in
 * functions of its own, and prints the milliseconds for which the first ran and slept. It is a
 * library too.
 */
#define _GNU_SOURCE
#include <plumbline/marker.h>
#include <stdio.h>

#include "attributes/context.h"
#include "spin.h"

/* Too much for the loader to give a late library a fixed place. */
#ifdef LARGE_BLOCK
__thread volatile char ballast[1 << 16] = { 1 };
#endif

#define DEFINE_WORK(name)                      \
	FRAME static void name(double seconds) \
	{                                      \
		spin(seconds);                 \
	}
DEFINE_WORK(for_big)
DEFINE_WORK(for_small)
DEFINE_WORK(for_nobody)

static double ran_s, slept_s;

FRAME static void serve_big(const struct record *record)
{
	PLUMBLINE_ATTRIBUTE("tenant", "big");
	otel_thread_ctx_v1 = record;
	double cpu_s = seconds_on(CLOCK_THREAD_CPUTIME_ID), wall_s = seconds_on(CLOCK_MONOTONIC);

	for_big(0.009);
	usleep(10000);
	cpu_s = seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_s;
	ran_s += cpu_s;
	slept_s += seconds_on(CLOCK_MONOTONIC) - wall_s - cpu_s;
	otel_thread_ctx_v1 = NULL;
}

FRAME static void serve_small(struct record *record)
{
	PLUMBLINE_ATTRIBUTE("tenant", "hidden");
	PLUMBLINE_ATTRIBUTE("service", "impostor");
	{
		PLUMBLINE_ATTRIBUTE("tenant", "small");
		otel_thread_ctx_v1 = record;
		record->is_valid = 1;
		for_small(0.003);
		record->is_valid = 0;
	}
	PLUMBLINE_ATTRIBUTE("tenant", NULL);
	for_nobody(0.003);
}

int main(int argc, char **argv)
{
	static struct record big, small;

	publish_process();
	fill_record(&big, 0xa0, "/pay");
	fill_record(&small, 0xb0, "/look");
	/* The profiler learns of this file meanwhile. */
	for (int i = 0; i < 10; i++) {
		for_nobody(0.001);
		usleep(100 * strtol(getenv("WARM_UP_MS") ?: "300", NULL, 10));
	}
	for (int i = 0; i < number_argument(argc, argv, 1, 0.3) / 0.015; i++) {
		serve_big(&big);
		serve_small(&small);
	}
	printf("%f %f\n", 1000 * ran_s, 1000 * slept_s);
	return 0;
}
