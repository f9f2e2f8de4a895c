#include "codec/document.h"

/* Below these sizes, a slab's directory entry and placeholder cost more than it saves. */
enum {
	MIN_TYPED_ROWS = 16,
	MIN_PART_ROWS = 256,
};

/* Below this, a compressed block of its own costs a column more than it saves. */
enum {
	MIN_BLOCK_ROWS = 256
};

static void begin_part(struct document *document, const char *key)
{
	struct document_part *part = xcalloc(1, sizeof(*part));

	part->outer = document->part;
	part->key = key;
	if (document->has_slabs)
		part->sink = sink_to_memory(&part->text, COMPRESS_NONE);
	json_writer_init(&part->json, document->has_slabs ? &part->sink : document->sink,
			 JSON_COMPACT);
	document->part = part;
	document->json = &part->json;
}

/* Takes `bytes`. With a current part, the slab becomes its next value. */
static void add_slab(struct document *document, const char *key, enum slab_type type,
		     const void *bytes, size_t size_bytes)
{
	vec_push(&document->slabs, (struct slab){ type, { bytes, size_bytes }, key ?: "" });
	if (!document->part)
		return;
	json_begin_object(document->json, key);
	json_put_int(document->json, SLAB_PLACEHOLDER_KEY, document->slabs.count - 1);
	json_end_object(document->json);
}

static void end_part(struct document *document)
{
	AUTO_FREE struct document_part *part = document->part;

	json_writer_deinit(&part->json);
	document->part = part->outer;
	document->json = part->outer ? &part->outer->json : NULL;
	if (!document->has_slabs)
		return;
	sink_close(&part->sink);
	add_slab(document, part->key, SLAB_JSON, part->text.items, part->text.count);
}

void document_begin(struct document *document, struct sink *sink, enum container container)
{
	*document = (struct document){ .sink = sink,
				       .has_slabs = container != CONTAINER_JSON,
				       .has_typed_slabs = container == CONTAINER_SLABS };
	begin_part(document, NULL);
}

struct error *document_end(struct document *document)
{
	end_part(document);
	struct error *error =
		document->has_slabs ? slabs_write(&document->slabs, document->sink) : NULL;

	vec_for_each(slab, &document->slabs)
		free((void *)slab->bytes.data);
	vec_free(&document->slabs);
	return error;
}

static bool deserves_part(const struct document *document, size_t row_count)
{
	return document->has_slabs && row_count >= MIN_PART_ROWS;
}

/* Yields the key that the value is then to be written with. */
static const char *begin_value(struct document *document, const char *key, size_t row_count)
{
	if (!deserves_part(document, row_count))
		return key;
	begin_part(document, key);
	return NULL;
}

void document_begin_table(struct document *document, const char *key, size_t row_count)
{
	key = begin_value(document, key, row_count);
	json_begin_object(document->json, key);
}

void document_end_table(struct document *document, size_t row_count)
{
	json_put_int(document->json, "length", row_count);
	json_end_object(document->json);
	if (deserves_part(document, row_count))
		end_part(document);
}

void document_begin_list(struct document *document, const char *key, size_t row_count)
{
	key = begin_value(document, key, row_count);
	json_begin_array(document->json, key);
}

void document_end_list(struct document *document, size_t row_count)
{
	json_end_array(document->json);
	if (deserves_part(document, row_count))
		end_part(document);
}

struct column column_begin(struct document *document, const char *key, enum column_type type,
			   size_t row_count)
{
	static const enum slab_type slab_types[] = {
		[COLUMN_PLAIN] = SLAB_JSON, [COLUMN_BOOL] = SLAB_JSON, [COLUMN_U8] = SLAB_U8,
		[COLUMN_I32] = SLAB_I32,    [COLUMN_MS] = SLAB_F64,    [COLUMN_MS_TEXT] = SLAB_JSON,
	};
	struct column column = { .sink = document->json->sink };
	size_t element_bytes = slab_element_bytes(slab_types[type]);

	if (!document->has_typed_slabs || slab_types[type] == SLAB_JSON ||
	    row_count < MIN_TYPED_ROWS) {
		json_begin_array(document->json, key);
		sink_expect_digits(column.sink,
				   type == COLUMN_MS_TEXT && row_count >= MIN_BLOCK_ROWS);
		return column;
	}
	column.elements = xreallocarray(NULL, row_count, element_bytes);
	add_slab(document, key, slab_types[type], column.elements, row_count * element_bytes);
	return column;
}

void column_end(struct document *document, const struct column *column)
{
	if (column->elements)
		return;
	sink_expect_digits(column->sink, false);
	json_end_array(document->json);
}
