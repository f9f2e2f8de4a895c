/* The flags that name, in a saved profile, the code that the recording could not. */
#pragma once

#include <argp.h>

#include "base/error.h"
#include "profile/profile.h"

#define SYMBOL_HEADING "Naming code that the recording could not:"

struct symbol_request {
	struct string_vec directories;
	bool uses_debuginfod;
};

/* A child parser, whose input is a zeroed request. */
extern const struct argp symbol_argp;

/* `source` says where the profile is from, in a warning. */
struct error *name_as_asked(struct profile *profile, const char *source,
			    const struct symbol_request *request);
/* profile_read(), and then the naming that was asked for. */
struct error *read_and_name(const char *path, const struct symbol_request *request,
			    struct profile **profile);
void symbol_request_deinit(struct symbol_request *request);
