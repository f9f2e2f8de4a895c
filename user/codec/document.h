/*
 * Writing the Firefox Profiler's tables once for both containers. As JSON, all goes straight to the
 * sink. As JsonSlabs, long columns and large parts become slabs, and are held until the end.
 */
#pragma once

#include "codec/decimal.h"
#include "codec/json_writer.h"
#include "codec/slabs.h"

/* A JSON text under construction: the root, or a value that gets a slab of its own. */
struct document_part {
	struct document_part *outer; /* NULL for the root */
	const char *key;
	struct byte_vec text;
	struct sink sink;
	struct json_writer json;
};

struct document {
	struct json_writer *json; /* of the current part */
	struct document_part *part;
	struct sink *sink;
	bool has_slabs, has_typed_slabs;
	struct slab_vec slabs; /* owns their bytes */
};

enum container {
	CONTAINER_JSON,
	CONTAINER_SLABS,
	CONTAINER_TEXT_SLABS, /* columns stay text, which compresses better while they are short */
};

void document_begin(struct document *document, struct sink *sink, enum container container);
/* Also releases the document. */
struct error *document_end(struct document *document);

/*
 * A table, whose `length` is written at its end. A large one gets a JSON slab of its
 * own, as browsers limit the size of each.
 */
void document_begin_table(struct document *document, const char *key, size_t row_count);
void document_end_table(struct document *document, size_t row_count);
/* The same for an array. */
void document_begin_list(struct document *document, const char *key, size_t row_count);
void document_end_list(struct document *document, size_t row_count);

enum column_type {
	COLUMN_PLAIN, /* integers and COLUMN_NULL, which the format allows only as text */
	COLUMN_BOOL,
	COLUMN_U8,
	COLUMN_I32,
	COLUMN_MS,	/* given in nanoseconds */
	COLUMN_MS_TEXT, /* the same, where values seldom repeat: their digits compress better */
};

#define COLUMN_NULL INT64_MIN

/* Writes a column of `count` rows. `value` is an integer expression in `row`. */
#define WRITE_COLUMN(document, key, type, row, count, value)                      \
	do {                                                                      \
		struct column column_ = column_begin(document, key, type, count); \
		for (size_t(row) = 0; (row) < (count); (row)++)                   \
			column_put(&column_, type, row, value);                   \
		column_end(document, &column_);                                   \
	} while (0)

struct column {
	void *elements; /* a slab's; NULL if the column is text */
	struct sink *sink;
};

struct column column_begin(struct document *document, const char *key, enum column_type type,
			   size_t row_count);
void column_end(struct document *document, const struct column *column);

/* Goes past the JSON writer, for speed: to that, the array looks empty. */
static inline __attribute__((always_inline)) void
column_put_text(struct sink *sink, enum column_type type, size_t row, int64_t value)
{
	char *out = sink_reserve(sink, 1 + DECIMAL_MAX_BYTES);

	if (row)
		*out++ = ',';
	if (value == COLUMN_NULL)
		out = stpcpy(out, "null");
	else if (type == COLUMN_BOOL)
		out = stpcpy(out, value ? "true" : "false");
	else if (type == COLUMN_MS || type == COLUMN_MS_TEXT)
		out = decimal_ms(out, value);
	else
		out = decimal_signed(out, value);
	sink_advance(sink, out);
}

static inline void column_put(const struct column *column, enum column_type type, size_t row,
			      int64_t value)
{
	if (!column->elements)
		column_put_text(column->sink, type, row, value);
	else if (type == COLUMN_U8)
		((uint8_t *)column->elements)[row] = value;
	else if (type == COLUMN_I32)
		((int32_t *)column->elements)[row] = value;
	else
		((double *)column->elements)[row] = (double)value / NS_PER_MS;
}
