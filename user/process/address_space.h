/*
 * The executable regions of one process, sorted and disjoint. The kernel does not report unmapping,
 * so a region stays until another is mapped over it; no code can run in it meanwhile.
 */
#pragma once

#include "base/vec.h"
#include "unwind/unwind.h"

struct address_space VEC_OF(struct code_region);

/* Adds a region, cutting away whatever it overlaps. */
void address_space_map(struct address_space *space, struct code_region region);
