/* Where a Go program keeps a goroutine's pprof labels, which moves with most releases. */
#pragma once

#include "abi/attributes.h"
#include "object/object.h"

/* False for a program that has no code to set labels. */
bool go_labels_find(const struct object *object, struct attribute_source *out);
