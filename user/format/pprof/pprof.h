/*
 * Google's pprof format: a protocol buffer, which files hold gzipped. It has no time axis, so like
 * samples become one. The sample types are `samples` (intervals on a CPU), and then each series.
 */
#pragma once

#include "base/error.h"
#include "codec/sink.h"
#include "codec/source.h"
#include "format/sums.h"

/* A zeroed style is that of a file. */
struct pprof_style {
	bool is_for_pyroscope; /* with plain_name()s, and no more labels than it takes */
	/* The types are only those of the first sum's series, or of both series of time. */
	bool has_one_kind;
	int64_t delay_ns; /* added to the time of the profile */
};

/*
 * Writes a profile of just these sums, with only the locations and names that they use. That lets
 * a caller group them and split them at a receiver's limits; sink_size_bytes() has the size.
 */
void pprof_write_sums(const struct profile *profile, const struct sample_sum *sums, size_t count,
		      struct pprof_style style, struct sink *sink);

struct error *pprof_write(const struct profile *profile, struct sink *sink);

bool pprof_sniff(struct bytes start);
struct error *pprof_read(struct source *source, struct profile *empty);
