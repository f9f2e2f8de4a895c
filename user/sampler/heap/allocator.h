/* Recognizing an allocator in a file by its functions' names, and choosing where to probe them. */
#pragma once

#include "abi/heap.h"
#include "object/object.h"

struct allocator_site {
	uint64_t relative_address;
	union heap_site meaning;
};

struct allocator_sites VEC_OF(struct allocator_site);

bool allocator_is_in(const struct object *object);
/*
 * The sites come in the order in which they must be attached, so that a block which is seen to be
 * allocated is also seen to be freed.
 */
struct error *allocator_find_sites(struct object *object, bool may_use_return_probes,
				   struct allocator_sites *sites);
