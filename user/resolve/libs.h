/* A profile's entry for a library, with the ids by which symbol servers know it. */
#pragma once

#include "arch.h"
#include "object/object.h"
#include "profile/profile.h"

/* `object` may be NULL. */
uint32_t add_lib(struct profile *profile, const struct arch *arch, const char *path,
		 const struct build_id *build_id, const struct object *object);
void set_debug_path(struct profile *profile, uint32_t lib, const char *debug_path);
/* For the caller to free. Without a build id, it is made of the contents of `object`, if that is
 * given. */
char *breakpad_id_of(const struct build_id *build_id, const struct object *object);
