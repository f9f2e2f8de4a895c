/* A profile's samples, with the series and the attributes that they refer to; see profile.h. */
#pragma once

#include "base/table.h"

typedef uint32_t string_id;

/*
 * What the values of some samples measure. profile_create() makes the two series of time, in
 * nanoseconds; a sampler may add others, such as "allocated" in "bytes".
 */
struct profile_series {
	string_id name, unit;
};

enum {
	SERIES_CPU,
	SERIES_WAIT,
	SERIES_OF_TIME_COUNT,
	MAX_SERIES = 256,
};

/* A set of attributes is its first, in order of key, and the set of the rest. */
struct profile_attributes {
	uint32_t rest;
	string_id key, value;
};

enum {
	NO_ATTRIBUTES = 0, /* profile_create() makes this row */
	MAX_ATTRIBUTES = 32,
	MAX_ATTRIBUTE_SETS = 1 << 24,
};

#define MAX_SAMPLE_CPU_NS ((INT64_C(1) << 48) - 1)

/*
 * A sample of time stands for the `value` nanoseconds that end at its time, which are a whole
 * number of the intervals that it was taken at. Any other stands for its instant. A row without a
 * stack only carries CPU time, and is otherwise zeros.
 */
struct profile_sample {
	int64_t time_ns;
	uint64_t value; /* in the series' unit */
	/* Used since the thread's previous sample of time. Clients ignore the first row's. */
	uint64_t cpu_ns : 48;
	uint64_t count : 16; /* how many real samples lie behind the value, whatever they weigh */
	uint32_t stack;
	uint32_t series : 8;
	uint32_t attributes : 24;
};

_Static_assert(sizeof(struct profile_sample) == 32, "samples are most of a profile's memory");

struct sample_vec VEC_OF(struct profile_sample);

static inline bool series_is_time(uint32_t series)
{
	return series < SERIES_OF_TIME_COUNT;
}

/* A value in steps. `*owed` starts at 0, and takes what rounding leaves to the next call. */
static inline uint64_t in_whole_steps(uint64_t value, uint64_t step, uint64_t *owed)
{
	uint64_t steps = value == step ? 1 : (*owed + value + step / 2) / step;

	*owed += value - steps * step;
	return steps;
}
