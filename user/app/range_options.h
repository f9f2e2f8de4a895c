/* What `snapshot` and `extract` share: the daemon's file, filters, and outputs. */
#pragma once

#include "app/output_options.h"
#include "settings/settings.h"
#include "store/joiner.h"

struct range_request {
	const char *config_path;
	struct output_request outputs;
	struct profile_filter tasks;

	struct settings settings; /* the daemon's */
	struct joiner joiner;	  /* for the command to fill */
};

/* A child parser, whose input is a zeroed request. */
extern const struct argp range_argp;

/* After parsing: loads the settings, and checks the outputs. */
struct error *range_request_prepare(struct range_request *request);
/* Writes what was joined to each output, and gives its length. */
struct error *range_request_write(struct range_request *request, int64_t *length_ns);
void range_request_deinit(struct range_request *request);
