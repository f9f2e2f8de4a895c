/*
 * The files in which a command will most likely find its allocator. Probing them before it starts
 * leaves no gap; an allocator that is not foreseen is probed when it is mapped.
 */
#pragma once

#include "object/object.h"

/* Adds paths, which need not exist. `environment` has the command's own NAME=VALUE settings. */
void libraries_foresee(const struct object *program, const struct string_vec *environment,
		       struct string_vec *paths);
