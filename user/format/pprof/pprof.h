/*
 * Google's pprof format: a protocol buffer, which files hold gzipped. It has no time axis, so like
 * samples become one. The sample types are `samples` (intervals on a CPU), and then each series.
 */
#pragma once

#include "base/error.h"
#include "codec/sink.h"
#include "codec/source.h"
#include "profile/profile.h"

struct pprof_sample {
	struct pprof_key {
		uint32_t stack, series;
		uint32_t thread, attributes; /* give the labels; the thread may be none */
	} key;
	uint64_t value;
};

/* A series' usual name as a sample type, and the way back. Most names stay as they are. */
const char *pprof_type_name(const char *series_name);
const char *pprof_series_name(const char *type_name);

/* Adds a thread's samples to a table of struct pprof_sample. A CPU track has none. */
void pprof_collect(const struct profile *profile, uint32_t thread, bool with_labels,
		   struct table *samples);

/*
 * Writes a profile of just these samples, with only the locations and names that they use. That
 * lets a caller group them and split them at a receiver's limits; sink_size_bytes() has the size.
 */
void pprof_write_samples(const struct profile *profile, const struct pprof_sample *samples,
			 size_t count, struct sink *sink);

struct error *pprof_write(const struct profile *profile, struct sink *sink);

bool pprof_sniff(struct bytes start);
struct error *pprof_read(struct source *source, struct profile *empty);
