#include "base/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"

enum {
	FIRST_SLOT_COUNT = 8
};

/* Visits the slots where `hash` may be, stopping at a free one. The index is never full. */
#define PROBE(slot, index, hash)                                                     \
	for ((slot) = &(index)->slots[(hash) & (index)->mask]; (slot)->row_plus_one; \
	     (slot) = &(index)->slots[((slot) - (index)->slots + 1) & (index)->mask])

uint64_t hash_bytes(const void *bytes, size_t size_bytes)
{
	return XXH3_64bits(bytes, size_bytes);
}

static void index_put(struct hash_index *index, struct hash_slot entry)
{
	struct hash_slot *slot;

	PROBE(slot, index, entry.hash){} *slot = entry;
}

/* Records the newest row, keeping the index at most two thirds full. */
static void index_add(struct hash_index *index, uint32_t hash, uint32_t row)
{
	size_t slot_count = index->slots ? (size_t)index->mask + 1 : 0;

	if ((size_t)row * 3 >= slot_count * 2) {
		size_t grown_count = slot_count ? slot_count * 2 : FIRST_SLOT_COUNT;
		struct hash_index grown = { xcalloc(grown_count, sizeof(*grown.slots)),
					    grown_count - 1 };

		for (size_t i = 0; i < slot_count; i++)
			if (index->slots[i].row_plus_one)
				index_put(&grown, index->slots[i]);
		free(index->slots);
		*index = grown;
	}
	index_put(index, (struct hash_slot){ hash, row + 1 });
}

/* Frees a slot, and moves back the later entries that probing would no longer reach. */
static void index_erase(struct hash_index *index, struct hash_slot *slot)
{
	uint32_t gap = slot - index->slots;

	for (uint32_t at = (gap + 1) & index->mask; index->slots[at].row_plus_one;
	     at = (at + 1) & index->mask) {
		if (((at - index->slots[at].hash) & index->mask) >= ((at - gap) & index->mask)) {
			index->slots[gap] = index->slots[at];
			gap = at;
		}
	}
	index->slots[gap].row_plus_one = 0;
}

/* Most keys are eight bytes, for which the compiler then emits no calls. */
static inline uint32_t hash_key(const struct table *table, const void *key)
{
	return table->key_size == 8 ? XXH3_64bits(key, 8) : hash_bytes(key, table->key_size);
}

static inline bool keys_equal(const struct table *table, const void *a, const void *b)
{
	return (table->key_size == 8 ? memcmp(a, b, 8) : memcmp(a, b, table->key_size)) == 0;
}

static inline struct hash_slot *find_slot(const struct table *table, const void *key, uint32_t hash)
{
	struct hash_slot *slot;

	if (!table->index.slots)
		return NULL;
	PROBE(slot, &table->index, hash)
	{
		if (slot->hash == hash &&
		    keys_equal(table, table_row(table, slot->row_plus_one - 1), key))
			return slot;
	}
	return NULL;
}

void table_deinit(struct table *table)
{
	free(table->rows);
	free(table->index.slots);
	*table = (struct table){ .key_size = table->key_size, .row_size = table->row_size };
}

uint32_t table_index(const struct table *table, const void *key)
{
	const struct hash_slot *slot = find_slot(table, key, hash_key(table, key));

	return slot ? slot->row_plus_one - 1 : NO_INDEX;
}

uint32_t table_append(struct table *table, const void *key)
{
	uint32_t row = table->count++;

	if (row == table->capacity)
		table->rows = vec_grow(table->rows, &table->capacity, row + 1, table->row_size);
	memset(mempcpy(table_row(table, row), key, table->key_size), 0,
	       table->row_size - table->key_size);
	return row;
}

uint32_t table_intern(struct table *table, const void *key, bool *added)
{
	uint32_t hash = hash_key(table, key);
	const struct hash_slot *slot = find_slot(table, key, hash);

	if (added)
		*added = !slot;
	if (slot)
		return slot->row_plus_one - 1;
	index_add(&table->index, hash, table->count);
	return table_append(table, key);
}

static struct hash_slot *slot_of_row(const struct table *table, uint32_t row)
{
	struct hash_slot *slot;

	PROBE(slot, &table->index, hash_key(table, table_row(table, row)))
	{
		if (slot->row_plus_one == row + 1)
			break;
	}
	return slot;
}

void table_remove(struct table *table, uint32_t row)
{
	uint32_t last = --table->count;

	index_erase(&table->index, slot_of_row(table, row));
	if (row != last) {
		slot_of_row(table, last)->row_plus_one = row + 1;
		memcpy(table_row(table, row), table_row(table, last), table->row_size);
	}
}

size_t table_size_bytes(const struct table *table)
{
	return (size_t)table->count * table->row_size +
	       (size_t)table->index.mask * sizeof(struct hash_slot);
}

void string_table_deinit(struct string_table *table)
{
	string_vec_free(&table->strings);
	free(table->index.slots);
	*table = (struct string_table){ 0 };
}

static uint32_t intern_utf8(struct string_table *table, const char *bytes, size_t length)
{
	uint32_t hash = hash_bytes(bytes, length), row = table->strings.count;
	const struct hash_slot *slot;

	if (row) {
		PROBE(slot, &table->index, hash)
		{
			const char *text = table->strings.items[slot->row_plus_one - 1];

			if (slot->hash == hash && strncmp(text, bytes, length) == 0 &&
			    !text[length])
				return slot->row_plus_one - 1;
		}
	}
	vec_push(&table->strings, xstrndup(bytes, length));
	table->text_bytes += length + 1;
	index_add(&table->index, hash, row);
	return row;
}

uint32_t string_table_intern_bytes(struct string_table *table, const char *bytes, size_t length)
{
	if (text_is_utf8(bytes, length))
		return intern_utf8(table, bytes, length);
	AUTO_FREE char *repaired = text_repaired(bytes, length);

	return intern_utf8(table, repaired, strlen(repaired));
}
