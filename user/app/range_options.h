/* What `snapshot` and `extract` share: the daemon's file, filters, and outputs. */
#pragma once

#include "app/output_options.h"
#include "profile/filter.h"
#include "settings/settings.h"

struct range_request {
	const char *config_path;
	struct output_request outputs;
	struct profile_filter tasks;

	struct settings settings; /* the daemon's */
};

/* A child parser, whose input is a zeroed request. */
extern const struct argp range_argp;

/* After parsing: loads the settings, and checks the outputs. */
struct error *range_request_prepare(struct range_request *request);
/* Writes a profile, which is filtered but for --marker, to each output. */
struct error *range_request_write(const struct range_request *request, struct profile *profile);
void range_request_deinit(struct range_request *request);
