/* What the parts of the Firefox writer share. Private to write*.c. */
#pragma once

#include "codec/document.h"
#include "format/firefox/firefox.h"

/* A row of `nativeAllocations`. A free has a negative weight. */
struct allocation_row {
	int64_t time_ns, weight_bytes;
	uint32_t block, stack, tid;
};

struct allocation_vec VEC_OF(struct allocation_row);

struct firefox_writer {
	const struct profile *profile;
	struct document document;
	/* The file has only the strings that it refers to by index, in order of first use. */
	struct u32_vec strings;
	uint32_t *string_rows_plus_one; /* by string_id; 0 if not used yet */
	uint32_t *stack_rows;		/* the file's row for each of the profile's stacks */
	struct byte_vec unstated_series;
	bool is_derived[MAX_SERIES]; /* the reader works its samples out again */
	bool refers_to_attributes;
	struct allocation_vec *allocations; /* by thread; NULL if there are none to write */
};

static inline uint32_t string_row(struct firefox_writer *writer, string_id id)
{
	if (!writer->string_rows_plus_one[id]) {
		vec_push(&writer->strings, id);
		writer->string_rows_plus_one[id] = writer->strings.count;
	}
	return writer->string_rows_plus_one[id] - 1;
}

/* Writes the text itself, or null. */
static inline void put_text(struct firefox_writer *writer, const char *key, string_id id)
{
	json_put_string(writer->document.json, key, profile_string(writer->profile, id));
}

static inline void put_text_if_any(struct firefox_writer *writer, const char *key, string_id id)
{
	if (id != NO_INDEX)
		put_text(writer, key, id);
}

static inline void put_pid(struct json_writer *json, const char *key, struct task_id id)
{
	char text[2 * DECIMAL_MAX_BYTES], *end = decimal_unsigned(text, id.number);

	if (id.reuse)
		end = decimal_unsigned(stpcpy(end, "."), id.reuse);
	*end = '\0';
	json_put_string(json, key, text);
}

static inline void put_time_or_null(struct json_writer *json, const char *key, int64_t time_ns)
{
	if (time_ns == NO_TIME)
		json_put_null(json, key);
	else
		json_put_ms(json, key, time_ns);
}

/* A column of the table in hand, which has `count` rows. */
#define COLUMN(key, type, value) WRITE_COLUMN(&writer->document, key, type, i, count, value)

void firefox_write_meta(struct firefox_writer *writer);
void firefox_write_tracks(struct firefox_writer *writer);
void firefox_write_own_key(struct firefox_writer *writer);
/* Clients match frees within one thread, so a process's rows all go to its main thread. */
struct allocation_vec *firefox_list_allocations(const struct profile *profile);
/* Frees the list. */
void firefox_write_allocations(struct firefox_writer *writer, struct allocation_vec *list);
void firefox_write_blocks(struct firefox_writer *writer);
/* `libs` and `shared`. Comes last, as it has the strings. */
void firefox_write_tables(struct firefox_writer *writer);
