/* What `snapshot` and `extract` share: the daemon's file, filters, and outputs. */
#pragma once

#include "app/output_options.h"
#include "daemon/excerpt.h"
#include "settings/settings.h"

struct excerpt_request {
	const char *config_path;
	struct output_request outputs;
	struct profile_filter tasks;

	struct settings settings; /* the daemon's */
	struct excerpt excerpt;	  /* for the command to fill */
};

/* A child parser, whose input is a zeroed request. */
extern const struct argp excerpt_argp;

/* After parsing: loads the settings, and checks the outputs. */
struct error *excerpt_request_prepare(struct excerpt_request *request);
/* Writes the excerpt to each output, and gives its length. */
struct error *excerpt_request_write(struct excerpt_request *request, int64_t *length_ns);
void excerpt_request_deinit(struct excerpt_request *request);
