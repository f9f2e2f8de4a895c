/*
 * A profile's stacks as a tree. Parents precede their children, so none of this recurses, however
 * deep the tree. Each result is by stack, and the caller frees it.
 */
#pragma once

#include "profile/profile.h"

/* How many stacks start with each, itself included. */
uint32_t *call_tree_sizes(const struct profile *profile);
/*
 * Places in an order in which each stack is followed by its descendants. `order`, if not NULL,
 * lists the stacks with parents before children, and puts the earlier of two siblings last.
 */
uint32_t *call_tree_places(const struct profile *profile, const uint32_t *sizes,
			   const uint32_t *order);

/* Stacks that differ only in addresses or lines are one path of names. */
struct call_path {
	uint32_t parent, name;
};

/*
 * Rows of `paths`, a table whose key is a struct call_path. A stack that `is_wanted` leaves out has
 * none, and nor may its children; NULL wants all.
 */
uint32_t *call_tree_paths(const struct profile *profile, const uint32_t *name_of_func,
			  const bool *is_wanted, struct table *paths);
