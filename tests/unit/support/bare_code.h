/* An object's code as the analysis sees it with no unwind tables and no symbols. */
#pragma once

#include "arch.h"
#include "object/object.h"

/* Addresses are the object's virtual addresses. The object is borrowed. */
struct bare_code {
	struct code_view view;
	const struct object *object;
};

struct bare_code bare_code_of(const struct object *object);
struct error *open_object_at(const char *path, struct object **out);
