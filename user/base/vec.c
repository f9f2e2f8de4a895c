#include "base/vec.h"

#include <sys/param.h>

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = MAX(needed, *capacity + *capacity / 2 + 2);
	return xreallocarray(items, *capacity, item_size);
}

void string_vec_free(struct string_vec *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}
