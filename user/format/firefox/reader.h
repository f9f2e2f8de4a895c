/*
 * What the parts of the Firefox reader share. Private to read*.c.
 *
 * Failure is sticky: the first is kept, a value that fails its check reads as 0 or NO_INDEX, and
 * loops end early.
 */
#pragma once

#include <sys/param.h>

#include "base/clock.h"
#include "codec/json_tree.h"
#include "format/firefox/firefox.h"

/* Some 36 years. */
#define MAX_TIME_NS (INT64_C(1) << 60)
#define MAX_EXACT_INTEGER (INT64_C(1) << 53)

struct firefox_reader {
	struct profile *profile;
	struct error *error;
	/* For each row of the file's tables, the profile's row. A resource becomes a lib. */
	struct u32_vec categories, libs, strings, sources, resources, symbols, funcs, frames,
		stacks, series, attributes;
	struct u32_vec subcategories[UINT8_MAX + 1]; /* by the profile's category */
	struct byte_vec frame_inherits_category, unstated_series;
	struct table schema_names; /* of string_id, in step with the profile's schemas */
	struct table lib_names;	   /* of struct named_lib */
	double cpu_unit_ns;
	bool is_foreign;   /* another program wrote the file */
	bool is_in_thread; /* past the shared tables */
};

struct named_lib {
	string_id name;
	uint32_t lib;
};

void read_fail(struct firefox_reader *reader, const char *format, ...) PRINTF_LIKE(2);

enum presence {
	OPTIONAL,
	REQUIRED
};

/* An object of the file, with its name for messages. `node` is NULL if it is absent. */
struct file_object {
	struct firefox_reader *reader;
	struct json_node *node;
	const char *name;
	size_t length; /* of a table */
};

/* An array in an object. An absent one has a count of 0, and yet reads as nulls. */
struct file_array {
	struct firefox_reader *reader;
	const struct json_node *node;
	const char *owner, *key;
	size_t count;
};

/* Visits the rows below `count` until something fails. */
#define FOR_ROWS(row, count, reader) \
	for (size_t(row) = 0; (row) < (count) && !(reader)->error; (row)++)

struct file_object member_object(struct file_object object, const char *key,
				 enum presence presence);
struct file_object member_table(struct file_object object, const char *key, enum presence presence);
struct file_array member_array(struct file_object object, const char *key, enum presence presence);
/* An array that has to be as long as its table. */
struct file_array member_column(struct file_object table, const char *key, enum presence presence);
string_id member_string(struct file_object object, const char *key, enum presence presence);
/* These four are optional: 0, NO_TIME, number 0 and NO_INDEX if absent. */
uint32_t member_u32(struct file_object object, const char *key);
int64_t member_time(struct file_object object, const char *key);
struct task_id member_task(struct file_object object, const char *key);
uint32_t member_row(struct file_object object, const char *key, const struct u32_vec *rows);

struct file_object object_at(const struct file_array *array, size_t row, enum presence presence);
string_id string_at(const struct file_array *array, size_t row, enum presence presence);
/* Fails, naming the element. */
void reject_at(const struct file_array *array, size_t row, const char *complaint);

static inline double number_at(const struct file_array *array, size_t row)
{
	return array->node ? json_number_at(array->node, row) : NAN;
}

static inline bool is_integer_within(double number, int64_t min, int64_t max)
{
	return number >= (double)min && number <= (double)max && number == (double)(int64_t)number;
}

/* Null reads as `if_null`. */
static inline int64_t integer_at(const struct file_array *array, size_t row, int64_t min,
				 int64_t max, int64_t if_null)
{
	double number = number_at(array, row);

	if (is_integer_within(number, min, max))
		return (int64_t)number;
	if (!isnan(number))
		reject_at(array, row, "is out of range");
	return if_null;
}

/* The profile's row for an index into one of the file's tables. None is null or -1. */
static inline uint32_t row_at(const struct file_array *array, size_t row,
			      const struct u32_vec *rows, enum presence presence)
{
	int64_t index = integer_at(array, row, -1, (int64_t)rows->count - 1, -1);

	if (index >= 0)
		return rows->items[index];
	if (presence == REQUIRED)
		reject_at(array, row, "refers to nothing");
	return NO_INDEX;
}

/* Milliseconds as nanoseconds. Null reads as 0. */
static inline int64_t time_at(const struct file_array *array, size_t row)
{
	double time_ns = number_at(array, row) * NS_PER_MS;

	if (fabs(time_ns) <= (double)MAX_TIME_NS)
		return llrint(time_ns);
	if (!isnan(time_ns))
		reject_at(array, row, "is out of range");
	return 0;
}

/* The tables that `holder` has: `shared` or, in older versions, a thread. */
void firefox_read_tables(struct file_object holder);
/* `threads` and `counters`, with what `own`, the `plumbline` key, adds. */
void firefox_read_blocks(struct file_object own);
void firefox_read_tracks(struct file_object root, struct file_object own);
