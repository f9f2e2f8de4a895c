/*
 * Google's pprof format: a protocol buffer, which files hold gzipped. It has no time axis, so a
 * thread's samples of one stack become one. The sample types are `samples` (count, on a CPU), `cpu`
 * and `wait` (both nanoseconds).
 */
#pragma once

#include "base/error.h"
#include "codec/sink.h"
#include "profile/profile.h"

struct pprof_sample {
	uint32_t thread; /* gives the labels; none for a sample without any */
	uint32_t stack;
	uint64_t weight;
};

struct pprof_sample_vec VEC_OF(struct pprof_sample);

/* Appends one thread's samples, added up by stack. A CPU track has none. */
void pprof_collect(const struct profile *profile, uint32_t thread,
		   struct pprof_sample_vec *samples);

/*
 * Writes a profile of just these samples, with only the locations and names that they use. That
 * lets a caller group them and split them at a receiver's limits; sink_size_bytes() has the size.
 */
void pprof_write_samples(const struct profile *profile, const struct pprof_sample *samples,
			 size_t count, struct sink *sink);

struct error *pprof_write(const struct profile *profile, struct sink *sink);
