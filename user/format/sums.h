/* A profile's samples without their times, so that like ones are one: what pprof and OTLP hold. */
#pragma once

#include "profile/profile.h"

struct sample_sum {
	struct sum_key {
		uint32_t stack, series;
		uint32_t thread, attributes; /* whose it is; the thread may be none */
	} key;
	uint64_t value;
};

#define SUMS_INIT TABLE_INIT(struct sum_key, struct sample_sum)

/* A table of struct sample_sum, with each thread's together. A CPU track has none. */
struct table profile_sums(const struct profile *profile);

static inline void sums_add(struct table *sums, struct sum_key key, uint64_t value)
{
	((struct sample_sum *)table_add(sums, &key, NULL))->value += value;
}

/* A series' usual name as a sample type, and the way back. Most names stay as they are. */
const char *sample_type_of_series(const char *series_name);
const char *series_of_sample_type(const char *type_name);
/* Whether it counts bytes or blocks of memory. */
bool series_is_memory(const struct profile *profile, uint32_t series);
/* Pyroscope's limit is 2,048, and a character that is cut grows. */
enum {
	MAX_LABEL_VALUE_BYTES = 2032
};

/* A type's or a label's name in the characters that Pyroscope takes. The caller frees it. */
char *plain_name(const char *name);
