/*
 * Where functions start and end according to .eh_frame, which survives stripping. An index borrows
 * its object, is cheap to create, and belongs to one thread; any number may share an object.
 */
#pragma once

#include "object/object.h"

struct function_bounds;

struct function_bounds *function_bounds_create(const struct object *object);
void function_bounds_destroy(struct function_bounds *bounds);
DEFINE_CLEANUP(struct function_bounds *, function_bounds_destroy)
/* The function that holds an address, as relative addresses. False if no record covers it. */
bool function_bounds_find(struct function_bounds *bounds, uint64_t relative_address,
			  uint64_t *start, uint64_t *end);
