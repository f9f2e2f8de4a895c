/*
 * The binaries and source files that a profile speaks of, as they are on this machine. A profile is
 * not trusted, so each is checked before it is shown. `directories` may hold debug files.
 */
#pragma once

#include "object/object.h"
#include "profile/profile.h"
#include "report/disassemble.h"

/* Whether a debug file will do, which has the tables but not the code. */
enum lib_need {
	NEED_CODE,
	NEED_TABLES
};

/* The recorded build: where it or its debug file was, or under its name in a directory. */
struct error *recorded_lib_open(const struct profile *profile, const struct profile_lib *lib,
				const struct string_vec *directories, enum lib_need need,
				struct object **out);
/* Fails unless the debug information names the file at this address. */
struct error *recorded_source_check(struct object *object, const struct string_vec *directories,
				    uint64_t relative_address, const char *file);
/* Valid UTF-8, for the caller to free. */
struct error *recorded_source_read(const char *file, char **text);
/*
 * The text of a frame's source file, if the profile embeds it or it passes the checks. A file that
 * is newer than the profile gives both the text and an error.
 */
struct error *recorded_source_of(const struct profile *profile, const struct profile_frame *frame,
				 const struct string_vec *directories, char **text);
/* The same by the file's name. Any one of the libraries that have its code may vouch for it. */
struct error *recorded_source_named(const struct profile *profile, const char *file,
				    const struct string_vec *directories, char **text);
/* 0 if it is not known. */
uint64_t recorded_function_end(struct object *object, const struct string_vec *directories,
			       uint64_t relative_address);
/* Disassembles [start, end), or its first MiB. */
struct error *recorded_code_list(struct object *object, uint64_t start, uint64_t end,
				 instruction_visitor *visit, void *context);
