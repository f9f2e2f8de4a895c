/*
 * The answers behind the viewer's source and assembly views.
 *
 * Neither a request nor the profile is trusted. A binary is used only if the profile lists it and
 * its build id is the profile's. A source file is read only if the profile lists it and that
 * binary's debug information names it at the address asked about.
 */
#pragma once

#include "base/error.h"
#include "codec/json_writer.h"
#include "profile/profile.h"

struct code_views {
	const struct profile *profile;
	const struct string_vec *symbol_directories;
};

/* Each takes a request's body, and adds members to the open object of the reply. */
struct error *code_views_source(const struct code_views *views, const char *body,
				struct json_writer *reply);
struct error *code_views_assembly(const struct code_views *views, const char *body,
				  struct json_writer *reply);
