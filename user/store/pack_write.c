/* Making a pack; see pack.h. */
#include <libdeflate.h>

#include "profile/function_totals.h"
#include "profile/totals.h"
#include "store/pack.h"
#include "store/transfer.h"

enum {
	/* Windows are compressed together until their columns are this large. */
	PART_BYTES = 1 << 20,
	STACK_LIMIT = 340000, /* just below a size at which their index doubles */
	PACKED_LIMIT_BYTES = 4 << 20,
};

struct pack_writer {
	struct totals *totals; /* whose tables the windows share */
	VEC(struct pack_window) windows;
	VEC(struct byte_vec) parts;
	struct columns columns;
	size_t packed_bytes;
};

struct pack_writer *pack_writer_create(void)
{
	struct pack_writer *writer =
		NEW(struct pack_writer,
		    totals_create((struct totals_options){ .keeps_sample_attributes = true }));

	vec_extend(&writer->parts, PART_WINDOWS);
	return writer;
}

void pack_writer_destroy(struct pack_writer *writer)
{
	totals_destroyp(&writer->totals);
	vec_free(&writer->windows);
	vec_for_each(part, &writer->parts)
		vec_free(part);
	vec_free(&writer->parts);
	columns_deinit(&writer->columns);
	free(writer);
}

static struct error *close_part(struct pack_writer *writer, struct byte_vec *part)
{
	if (writer->columns.failed)
		return error_new("it has values that a pack cannot hold");
	TRY(columns_pack(&writer->columns, part));
	writer->packed_bytes += part->count;
	return NULL;
}

struct error *pack_writer_add(struct pack_writer *writer, struct pack_window entry,
			      struct profile *window)
{
	struct profile *tables = totals_tables(writer->totals);
	struct row_copier copier;

	if (tables->series.count + window->series.count > MAX_SERIES)
		return error_new("with it, there would be too many measures");
	entry.part = writer->parts.count;
	vec_push(&writer->windows, entry);
	row_copier_init(&copier, tables, window);
	transfer_tracks(&writer->columns, window, &copier);
	row_copier_deinit(&copier);
	if (writer->columns.failed || columns_size_bytes(&writer->columns) >= PART_BYTES)
		TRY(close_part(writer, vec_extend(&writer->parts, 1)));
	return totals_add(writer->totals, window);
}

bool pack_writer_is_full(const struct pack_writer *writer)
{
	return totals_tables(writer->totals)->stacks.count >= STACK_LIMIT ||
	       writer->packed_bytes >= PACKED_LIMIT_BYTES;
}

static struct error *write_summaries(struct pack_writer *writer)
{
	struct columns *columns = &writer->columns;
	CLEANUP(profile_destroyp) struct profile *totals = totals_finish(writer->totals);

	transfer_tables(columns, totals);
	TRY(close_part(writer, &writer->parts.items[PART_TABLES]));
	transfer_tracks(columns, totals, NULL);
	TRY(close_part(writer, &writer->parts.items[PART_TOTALS]));
	CLEANUP(profile_destroyp) struct profile *functions = profile_sum_by_function(totals);

	transfer_tables(columns, functions);
	transfer_tracks(columns, functions, NULL);
	return close_part(writer, &writer->parts.items[PART_FUNCTIONS]);
}

struct error *pack_writer_finish(struct pack_writer *writer, struct byte_vec *bytes)
{
	CLEANUP(vec_free) struct byte_vec index = { 0 };

	if (columns_size_bytes(&writer->columns))
		TRY(close_part(writer, vec_extend(&writer->parts, 1)));
	TRY(write_summaries(writer));
	vec_append(&index, writer->windows.items,
		   writer->windows.count * sizeof(struct pack_window));
	vec_for_each(part, &writer->parts) {
		struct pack_part_entry entry = { part->count,
						 libdeflate_crc32(0, part->items, part->count) };

		vec_append(&index, &entry, sizeof(entry));
	}
	struct pack_header header = { writer->windows.count, writer->parts.count,
				      libdeflate_crc32(0, index.items, index.count) };

	vec_append(bytes, PACK_MAGIC, strlen(PACK_MAGIC));
	vec_append(bytes, &header, sizeof(header));
	vec_append(bytes, index.items, index.count);
	vec_for_each(part, &writer->parts)
		vec_append(bytes, part->items, part->count);
	return NULL;
}
