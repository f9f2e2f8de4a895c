#include "base/vec.h"

#include <sys/param.h>

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = MAX(needed, *capacity + *capacity / 2 + 2);
	return xreallocarray(items, *capacity, item_size);
}

enum {
	DIGIT_BITS = 11,
	DIGIT_MASK = (1 << DIGIT_BITS) - 1
};

static uint64_t leading_u64(const char *item)
{
	uint64_t key;

	memcpy(&key, item, sizeof(key));
	return key;
}

static void distribute(char *to, const char *from, size_t count, size_t item_size, int shift)
{
	const char *end = from + count * item_size;
	size_t places[DIGIT_MASK + 2] = { 0 };

	for (const char *item = from; item < end; item += item_size)
		places[(leading_u64(item) >> shift & DIGIT_MASK) + 1] += item_size;
	for (size_t digit = 1; digit <= DIGIT_MASK; digit++)
		places[digit] += places[digit - 1];
	for (const char *item = from; item < end; item += item_size) {
		size_t *place = &places[leading_u64(item) >> shift & DIGIT_MASK];

		memcpy(to + *place, item, item_size);
		*place += item_size;
	}
}

void sort_by_leading_u64(void *items, size_t count, size_t item_size)
{
	AUTO_FREE char *spare = xreallocarray(NULL, count, item_size);
	char *from = items, *to = spare;
	uint64_t differing = 0;

	for (size_t i = 1; i < count; i++)
		differing |= leading_u64(from + i * item_size) ^ leading_u64(from);
	for (int shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
		distribute(to, from, count, item_size, shift);
		from = to;
		to = from == spare ? items : spare;
	}
	if (from == spare)
		memcpy(items, spare, count * item_size);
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
