/* The names and lines in a jitdump file. */
#include <sys/param.h>

#include "runtime/jit/dump_records.h"
#include "runtime/jit/formats.h"

enum {
	LINES_LIMIT_BYTES = 1 << 20
};

struct dump {
	struct dump_cursor cursor;
	int64_t clock_offset_ns; /* of the clock that the times are, or become, readings of */
	struct counter_reading early, late;
	uint64_t lines_offset, lines_start; /* of the last record of lines */
};

/* A moved piece of code, and where its name is. */
struct origin {
	uint64_t index;
	uint64_t name_offset;
};

static struct jit_load load_of(struct dump *dump, const struct dump_record *record)
{
	struct jit_load load = { record->start,
				 .name_offset = record->offset + DUMP_LOAD_FIELDS_BYTES };
	uint64_t time_ns =
		dump->cursor.has_times
			? record->time
			: (uint64_t)counter_time_ns(dump->early, dump->late, record->time);

	load.earliest_ns = load.latest_ns = (int64_t)(time_ns - dump->clock_offset_ns);
	if (record->kind == DUMP_MOVE) {
		load.name_offset = 0;
		load.moved_index = record->index + 1;
	} else if (dump->lines_start == record->start) {
		load.lines_offset = dump->lines_offset;
		dump->lines_offset = 0;
	}
	return load;
}

/* Code that was moved to one of our addresses had its name given earlier, at another. */
void jitdump_name_moved_code(struct jit_history *history)
{
	CLEANUP(table_deinit) struct table origins = TABLE_INIT(uint64_t, struct origin);
	struct dump_cursor cursor = { .file_bytes = history->file_bytes };
	struct dump_record record;

	vec_for_each(address, &history->addresses)
		vec_for_each(load, &address->loads)
			if (load->moved_index)
				table_add(&origins, &(uint64_t){ load->moved_index - 1 }, NULL);
	if (!origins.count || !dump_begin(&cursor, &history->buffer))
		return;
	history->buffer.ahead_offset = history->file_bytes;
	while (dump_next(&cursor, &history->buffer, &record)) {
		struct origin *origin = table_find(&origins, &record.index);

		if (record.kind == DUMP_LOAD && origin)
			origin->name_offset = record.offset + DUMP_LOAD_FIELDS_BYTES;
	}
	history->buffer.ahead_offset = 0;
	vec_for_each(address, &history->addresses)
		vec_for_each(load, &address->loads) {
			const struct origin *origin =
				table_find(&origins, &(uint64_t){ load->moved_index - 1 });

			if (origin)
				load->name_offset = origin->name_offset;
		}
}

bool jitdump_read(struct jit_history *history, struct jit_span span)
{
	const struct jit_files *files = history->files;
	struct dump dump = { { .file_bytes = history->file_bytes },
			     files->clock_offset_ns,
			     files->counter,
			     counter_read() };
	CLEANUP(file_buffer_release) struct file_buffer header = { history->buffer.fd };
	struct dump_record record;

	if (!dump_begin(&dump.cursor, &header))
		return false;
	if (!dump.cursor.has_times)
		dump.clock_offset_ns = files->our_clock_offset_ns;
	dump.cursor.next_offset = MAX(dump.cursor.next_offset, span.from_offset);
	while (dump.cursor.next_offset < span.to_offset &&
	       dump_next(&dump.cursor, &history->buffer, &record)) {
		if (record.kind == DUMP_LINES) {
			dump.lines_offset = record.offset;
			dump.lines_start = record.start;
		}
		if (record.kind > DUMP_MOVE)
			continue;
		struct jit_load load = load_of(&dump, &record);
		struct jit_span own = { load.lines_offset ?: record.offset, record.end_offset };

		if (!jit_history_add(
			    history, load, record.size_bytes,
			    record.end_offset > history->file_bytes ? (struct jit_span){ 0 } : own))
			break;
	}
	return true;
}

struct jit_line jitdump_line(struct jit_history *history, const struct jit_load *load,
			     uint64_t offset)
{
	struct reader reader = { file_buffer_bytes(&history->buffer, load->lines_offset + 4, 4) };
	uint32_t record_bytes = reader_u32(&reader);
	struct jit_line found = { 0 };
	const char *file = "";

	reader = reader_at(file_buffer_bytes(&history->buffer, load->lines_offset,
					     MIN(record_bytes, LINES_LIMIT_BYTES)),
			   DUMP_RECORD_HEADER_BYTES + sizeof(uint64_t));
	for (uint64_t left = reader_u64(&reader); left; left--) {
		uint64_t address = reader_u64(&reader);
		uint32_t line = reader_u32(&reader);

		reader_u32(&reader); /* the discriminator */
		const char *name = reader_string(&reader);

		if (reader.failed)
			return (struct jit_line){ 0 };
		if (address > load->start + offset)
			break;
		/* This stands for the file of the entry before. */
		file = strcmp(name, "\xff") == 0 ? file : name;
		found = (struct jit_line){ file, line <= INT32_MAX ? line : 0 };
	}
	return found;
}
