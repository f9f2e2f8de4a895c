/* Split DWARF: finding the unit, in a ".dwp" package or a ".dwo" file, that a skeleton stands for.
 */
#pragma once

#include "symbol/dwarf/unit.h"

/* Zero it apart from the first two, which are borrowed. */
struct dw_split_finder {
	const struct object *object;
	const struct string_vec *directories;
	bool has_sought_package;
	struct dw_file *package;
	struct dw_file *latest; /* the ".dwo" file of the latest unit */
};

void dw_split_finder_deinit(struct dw_split_finder *finder);
/* NULL if there is none with the skeleton's id. Destroy the unit before the next call. */
struct dw_unit *dw_split_unit_create(struct dw_split_finder *finder, struct dw_unit *skeleton);
