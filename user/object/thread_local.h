/* How to find a thread-local variable of a 64-bit file, once a process has loaded that. */
#pragma once

#include "abi/attributes.h"
#include "object/object.h"

struct thread_local_place {
	enum tls_access access;
	uint64_t slot_relative_address;
	int32_t offset;
};

/* Each is false if the file has no such variable, or is a library that never refers to it. */
bool thread_local_by_name(const struct object *object, const char *name,
			  struct thread_local_place *out);
/* By the first word of its initial value, which needs no symbols. */
bool thread_local_by_tag(const struct object *object, uint64_t tag, struct thread_local_place *out);
