/*
 * The labels under which a server files samples. Each distinct set is a series there, which costs
 * it memory, so a trace's or a span's id is never among them. Sets are added to the profile.
 */
#pragma once

#include "export/exporter.h"

enum label_spelling {
	LABELS_AS_THEY_ARE,
	LABELS_FOR_PYROSCOPE, /* with only the characters, and only as many, as it takes */
};

/* The user's labels, and then the service, the program, the host and the process's attributes. */
uint32_t labels_of_process(struct profile *profile, const struct profile_thread *thread,
			   const struct push_settings *settings, enum label_spelling spelling);
/* `labels`, and for Pyroscope those of a sample's attributes whose keys match any of the globs. */
uint32_t labels_with_attributes(struct profile *profile, uint32_t labels, uint32_t attributes,
				const struct string_vec *globs);
/*
 * `labels`, and a sample's span if it has one. Pyroscope keeps that label out of its series, and
 * Grafana finds a span's profile by it. Releases before 1.19.2 would make series of trace ids.
 */
uint32_t labels_with_span(struct profile *profile, uint32_t labels, uint32_t attributes);

#define LABEL_SERVICE_NAME "service_name"
