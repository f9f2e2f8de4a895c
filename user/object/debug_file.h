/*
 * Finding the files that hold an object's debug information apart from it.
 *
 * Objects name these files, so the names are untrusted: only ordinary files are opened, with the
 * invoking user's rights, and one is accepted only if its build id or checksum is the right one.
 *
 * Each search sets `*out` to a reference for the caller, or to NULL. If it found only files that it
 * had to refuse, it returns why it refused the first. `directories` may be NULL; they are searched
 * before the usual places.
 */
#pragma once

#include "base/vec.h"
#include "object/object.h"

/* The separate debug file, by build id or by ".gnu_debuglink". Its addresses are the object's. */
struct error *debug_file_find(const struct object *object, const struct string_vec *directories,
			      struct object **out);

/* The build id of the file into which dwz moved part of `debug`; empty if it moved nothing. */
struct build_id debug_file_supplement_id(const struct object *debug);
/* That file, whose absence is an error. `debug` is `object` or its debug file. */
struct error *debug_file_find_supplement(const struct object *object, const struct object *debug,
					 const struct string_vec *directories, struct object **out);

/* The ".dwp" file named after the object. The caller checks each unit's id. */
struct error *debug_file_find_package(const struct object *object,
				      const struct string_vec *directories, struct object **out);
/* A ".dwo" file at `path`, in a directory or beside the object, or an error. Unchecked too. */
struct error *debug_file_find_split(const struct object *object, const char *path,
				    const struct string_vec *directories, struct object **out);

/*
 * Looks for the object's debug files inside a process's root directory, and has the object keep
 * them for the searches above, so that they outlive a container. Call it before sharing the object.
 */
void debug_files_attach(struct object *object, int root_fd);
