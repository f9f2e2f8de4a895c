#include "model/published.h"

/* With what a row and its index take. A copy of a trace's ids alone counts as about a hundred. */
enum {
	ROW_BYTES = 64,
	PROCESS_LIMIT_BYTES = 32 << 20,
	CHUNK_LIMIT_BYTES = 128 << 20,
};

struct share {
	uint32_t process, size_bytes;
};

void published_init(struct published *published)
{
	*published = (struct published){ TABLE_INIT(struct published_key, struct published_copy),
					 .keys = TABLE_INIT(uint32_t, struct published_keys),
					 .shares = TABLE_INIT(uint32_t, struct share) };
}

void published_deinit(struct published *published)
{
	table_for_each(struct published_keys, keys, &published->keys)
		string_vec_free(&keys->names);
	table_deinit(&published->keys);
	table_deinit(&published->copies);
	table_deinit(&published->shares);
	vec_free(&published->bytes);
}

/* Hashes alone tell copies apart. A process that forges a collision fools only itself. */
uint32_t published_add(struct published *published, uint32_t process, struct bytes entries,
		       bool is_partial, bool *is_new)
{
	struct published_key key = { hash_bytes(entries.data, entries.size), process, is_partial };
	uint32_t row = table_index(&published->copies, &key);

	if (is_new)
		*is_new = row == NO_INDEX;
	if (row != NO_INDEX)
		return PUBLISHED_FIRST + row;
	struct share *share = table_add(&published->shares, &process, NULL);

	if (share->size_bytes > PROCESS_LIMIT_BYTES ||
	    published->bytes.count + (size_t)published->copies.count * ROW_BYTES >
		    CHUNK_LIMIT_BYTES)
		return PUBLISHED_DROPPED;
	share->size_bytes += ROW_BYTES + entries.size;
	*(struct published_copy *)table_add(&published->copies, &key, NULL) =
		(struct published_copy){ key, published->bytes.count, entries.size };
	vec_append(&published->bytes, entries.data, entries.size);
	return PUBLISHED_FIRST + published->copies.count - 1;
}

void published_name_keys(struct published *published, uint32_t process,
			 const struct string_vec *names)
{
	vec_for_each(name, names) {
		struct published_keys *keys = table_add(&published->keys, &process, NULL);

		vec_push(&keys->names, xstrdup(*name));
	}
}

static struct bytes take_text(struct reader *reader, size_t size_bytes)
{
	struct bytes text = reader_take(reader, size_bytes);

	text.size = text.size ? strnlen((const char *)text.data, text.size) : 0;
	return text;
}

static void open_context(struct published_pair *pair, struct bytes record)
{
	struct reader reader = { record };
	struct thread_context head;

	reader_copy(&reader, &head, sizeof(head));
	pair->kind = PAIR_IDS;
	pair->value = bytes_slice(record, 0, offsetof(struct thread_context, is_valid));
	pair->numbered = reader;
	pair->is_cut = head.data_bytes > reader_left(&reader);
}

bool published_next(struct published_pair *pair)
{
	struct attribute_entry entry;

	if (reader_left(&pair->numbered)) {
		pair->kind = PAIR_NUMBERED;
		pair->key_number = reader_u8(&pair->numbered);
		pair->value = take_text(&pair->numbered, reader_u8(&pair->numbered));
		if (!pair->numbered.failed)
			return true;
		pair->is_cut = true;
	}
	if (pair->is_cut) {
		*pair = (struct published_pair){ pair->rest, .kind = PAIR_CUT };
		return true;
	}
	reader_copy(&pair->rest, &entry, sizeof(entry));
	pair->kind = PAIR_NAMED;
	pair->key = take_text(&pair->rest, entry.key_bytes);
	if (entry.key_bytes)
		pair->value = take_text(&pair->rest, entry.value_bytes);
	else if (entry.value_bytes)
		open_context(pair, reader_take(&pair->rest, entry.value_bytes));
	return !pair->rest.failed && (entry.key_bytes || entry.value_bytes);
}
