/*
 * OpenTelemetry's profiles, as of opentelemetry-proto 1.11: one ProfilesData message, whose bytes
 * are also those of an ExportProfilesServiceRequest. A process is a resource, with a profile for
 * each series. Like samples become one, with one value and no times.
 */
#pragma once

#include "base/error.h"
#include "codec/sink.h"
#include "codec/source.h"
#include "format/sums.h"

/* A zeroed style is that of a file. */
struct otlp_style {
	/* Processes with equal sets of attributes then become one, as do threads of one name. */
	bool leaves_out_ids;
	bool has_plain_types; /* see plain_name() */
	int64_t delay_ns;     /* added to the time of each profile */
};

/* Writes just these sums, which all have threads, with a dictionary of what they use. */
void otlp_write_sums(const struct profile *profile, const struct sample_sum *sums, size_t count,
		     struct otlp_style style, struct sink *sink);
struct error *otlp_write(const struct profile *profile, struct sink *sink);

bool otlp_sniff(struct bytes start);
struct error *otlp_read(struct source *source, struct profile *empty);
