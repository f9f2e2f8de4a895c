/*
 * The executable regions of one process, sorted and disjoint. The kernel does not report unmapping,
 * so a region stays until another is mapped over it; no code can run in it meanwhile.
 */
#pragma once

#include "base/vec.h"
#include "unwind/unwind.h"

/* It starts zeroed. There is room on both sides, as new mappings mostly lie below the last. */
struct address_space {
	struct code_region *items;
	size_t count;
	struct code_region *room;
	size_t capacity;
};

void address_space_deinit(struct address_space *space);
/* Adds a region, cutting away whatever it overlaps. */
void address_space_map(struct address_space *space, struct code_region region);
/* Adds the parts in which two spaces agree. */
void address_space_add_common(struct address_space *space, const struct address_space *one,
			      const struct address_space *other);
