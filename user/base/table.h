/*
 * The project's one hash table, which is also its interning table.
 *
 * Rows are fixed-size structs in a dense array, numbered in order of arrival. A row starts with its
 * key, which is compared as bytes and so must have no padding. Adding a row moves the others.
 * `struct string_table` is the same index over strings.
 */
#pragma once

#include "base/vec.h"

/* "No row", in every table. */
#define NO_INDEX UINT32_MAX

struct hash_slot {
	uint32_t hash;
	uint32_t row_plus_one; /* 0 marks a free slot */
};

struct hash_index {
	struct hash_slot *slots;
	uint32_t mask;
};

struct table {
	void *rows;
	uint32_t count;
	uint32_t key_size;
	uint32_t row_size;
	size_t capacity;
	struct hash_index index;
};

/* An empty table whose rows are `row_type` and begin with a `key_type`. */
#define TABLE_INIT(key_type, row_type) \
	((struct table){ .key_size = sizeof(key_type), .row_size = sizeof(row_type) })

/* Frees the rows and leaves an empty table of the same type. */
void table_deinit(struct table *table);
/* The number of the row with this key, or NO_INDEX. */
uint32_t table_index(const struct table *table, const void *key);
/* The same, adding a row if there is none: the key, then zeros. `added` may be NULL. */
uint32_t table_intern(struct table *table, const void *key, bool *added);
/*
 * Adds a row that lookups do not find and that cannot be removed, which is far quicker. For tables
 * in which two equal rows do no harm.
 */
uint32_t table_append(struct table *table, const void *key);
/* Removes a row by giving its number to the last one. */
void table_remove(struct table *table, uint32_t row);
size_t table_size_bytes(const struct table *table);

static inline void *table_row(const struct table *table, uint32_t row)
{
	return (char *)table->rows + (size_t)row * table->row_size;
}

/* table_index() and table_intern() for those who want the row itself. */
static inline void *table_find(const struct table *table, const void *key)
{
	uint32_t row = table_index(table, key);

	return row == NO_INDEX ? NULL : table_row(table, row);
}

static inline void *table_add(struct table *table, const void *key, bool *added)
{
	return table_row(table, table_intern(table, key, added));
}

#define table_for_each(type, row, table)          \
	for (typeof(type) *(row) = (table)->rows; \
	     (row) && (row) < (typeof(type) *)(table)->rows + (table)->count; (row)++)

/* Distinct strings, always valid UTF-8, at stable addresses. A zeroed table is empty. */
struct string_table {
	struct string_vec strings;
	size_t text_bytes;
	struct hash_index index;
};

void string_table_deinit(struct string_table *table);
/* The number of this text. Bytes that are not UTF-8 become U+FFFD first. */
uint32_t string_table_intern_bytes(struct string_table *table, const char *bytes, size_t length);

static inline uint32_t string_table_intern(struct string_table *table, const char *text)
{
	return string_table_intern_bytes(table, text, strlen(text));
}

static inline const char *string_table_get(const struct string_table *table, uint32_t index)
{
	return table->strings.items[index];
}

uint64_t hash_bytes(const void *bytes, size_t size_bytes);
