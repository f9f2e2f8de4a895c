/* Which files let their threads publish attributes, and what a process has of those. */
#pragma once

#include "abi/attributes.h"
#include "object/object.h"

/* A slot's address is relative here. It reads the file, so it is for workers. */
struct attribute_sources attribute_sources_in(const struct object *object);
/* Adds those of a file that is loaded at `bias`, as far as there is room. */
void attribute_sources_add(struct attribute_sources *all, const struct attribute_sources *of_file,
			   uint64_t bias, bool is_musl);
/* Whether a file is musl's loader, which keeps thread-local variables otherwise than glibc's. */
bool is_musl_loader(const char *path);
