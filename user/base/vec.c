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

bool string_vec_contains(const struct string_vec *strings, const char *text)
{
	vec_for_each(string, strings)
		if (strcmp(*string, text) == 0)
			return true;
	return false;
}

char *string_vec_join(const struct string_vec *strings, const char *separator)
{
	VEC(char) joined = { 0 };

	vec_for_each(string, strings) {
		if (string != strings->items)
			vec_append(&joined, separator, strlen(separator));
		vec_append(&joined, *string, strlen(*string));
	}
	vec_push(&joined, '\0');
	return joined.items;
}
