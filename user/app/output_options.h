/* Where and how the commands that rework profiles write them. */
#pragma once

#include <argp.h>

#include "profile/profile.h"

struct output_request {
	VEC(const char *) paths;
	bool merges_by_name;
};

/* A child parser, whose input is a zeroed request. It demands at least one output. */
extern const struct argp output_argp;

/* For before the work, so that a bad name fails at once. */
struct error *output_request_check(const struct output_request *request);
struct error *output_request_write(const struct output_request *request, struct profile *profile);
void output_request_deinit(struct output_request *request);
