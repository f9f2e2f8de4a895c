/*
 * The project's one growable array. A zeroed vector is empty. Growing moves the items.
 *
 *	VEC(struct mapping) mappings = { 0 };		an anonymous type
 *	struct mapping_vec VEC_OF(struct mapping);	a named one
 */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VEC_OF(type)                 \
	{                            \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}
#define VEC(type) struct VEC_OF(type)

struct byte_vec VEC_OF(uint8_t);
struct u32_vec VEC_OF(uint32_t);
struct u64_vec VEC_OF(uint64_t);
/* Owns its strings; see string_vec_free(). */
struct string_vec VEC_OF(char *);

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
	__attribute__((returns_nonnull));
/* Stable and linear, for many items that begin with a uint64_t. */
void sort_by_leading_u64(void *items, size_t count, size_t item_size);
void string_vec_free(struct string_vec *strings);
bool string_vec_contains(const struct string_vec *strings, const char *text);
/* The caller frees the result. */
char *string_vec_join(const struct string_vec *strings, const char *separator);

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                          \
	do {                                                                             \
		size_t needed_ = (vec)->count + (extra);                                 \
		if (needed_ > (vec)->capacity || !(vec)->items)                          \
			(vec)->items = vec_grow((vec)->items, &(vec)->capacity, needed_, \
						sizeof(*(vec)->items));                  \
	} while (0)

#define vec_push(vec, ...)                                   \
	do {                                                 \
		typeof(*(vec)->items) item_ = (__VA_ARGS__); \
		vec_reserve(vec, 1);                         \
		(vec)->items[(vec)->count++] = item_;        \
	} while (0)

/* Appends `n` zeroed items and yields the first. */
#define vec_extend(vec, n)                                                            \
	({                                                                            \
		size_t added_ = (n);                                                  \
		vec_reserve(vec, added_);                                             \
		(vec)->count += added_;                                               \
		(typeof((vec)->items))memset((vec)->items + (vec)->count - added_, 0, \
					     added_ * sizeof(*(vec)->items));         \
	})

#define vec_append(vec, source, n)                                  \
	do {                                                        \
		size_t added_ = (n);                                \
		vec_reserve(vec, added_);                           \
		if (added_)                                         \
			memcpy((vec)->items + (vec)->count, source, \
			       added_ * sizeof(*(vec)->items));     \
		(vec)->count += added_;                             \
	} while (0)

/* Replaces `removed` items at `index` with `inserted` unset ones. */
#define vec_splice(vec, index, removed, inserted)                             \
	do {                                                                  \
		size_t at_ = (index), out_ = (removed), in_ = (inserted);     \
		vec_reserve(vec, in_);                                        \
		memmove((vec)->items + at_ + in_, (vec)->items + at_ + out_,  \
			((vec)->count - at_ - out_) * sizeof(*(vec)->items)); \
		(vec)->count = (vec)->count - out_ + in_;                     \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                             \
	do {                                                                               \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	} while (0)

/* `item` points at each item in turn. The vector must not grow meanwhile. */
#define vec_for_each(item, vec)                            \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Removes the items for which `condition` is false. It sees each once, in order, and may change it.
 */
#define vec_keep(item, vec, condition)                           \
	do {                                                     \
		size_t kept_ = 0;                                \
		vec_for_each(item, vec)                          \
			if (condition)                           \
				(vec)->items[kept_++] = *(item); \
		(vec)->count = kept_;                            \
	} while (0)

/* Empties any vector. Also a cleanup function: `CLEANUP(vec_free) VEC(int) numbers = { 0 };`. */
static inline void vec_free(void *vec)
{
	VEC(char) any;

	memcpy(&any, vec, sizeof(any));
	free(any.items);
	memset(vec, 0, sizeof(any));
}

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The first index below `n` for which `predicate` is false, given that the true ones come first. */
#define PARTITION_POINT(index, n, predicate)                       \
	({                                                         \
		size_t low_ = 0, high_ = (n);                      \
		while (low_ < high_) {                             \
			size_t(index) = low_ + (high_ - low_) / 2; \
			if (predicate)                             \
				low_ = (index) + 1;                \
			else                                       \
				high_ = (index);                   \
		}                                                  \
		low_;                                              \
	})
