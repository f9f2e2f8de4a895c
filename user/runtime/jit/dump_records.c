#include "runtime/jit/dump_records.h"

enum {
	MAGIC = 0x4a695444,
	FILE_HEADER_BYTES = 40,
	HAS_PROCESSOR_TIMES = 1,
	MOVE_BYTES = 64,
};

bool dump_begin(struct dump_cursor *cursor, struct file_buffer *buffer)
{
	struct reader header = { file_buffer_bytes(buffer, 0, FILE_HEADER_BYTES) };
	uint32_t magic = reader_u32(&header);

	reader_u32(&header); /* the version */
	uint32_t first_offset = reader_u32(&header);

	reader_take(&header, 20); /* the machine, the pid and the time */
	cursor->has_times = !(reader_u64(&header) & HAS_PROCESSOR_TIMES);
	if (header.failed || magic != MAGIC || first_offset < FILE_HEADER_BYTES)
		return false;
	cursor->first_offset = cursor->next_offset = first_offset;
	return true;
}

static bool has_whole_name(struct file_buffer *buffer, uint64_t offset)
{
	struct bytes name = file_buffer_bytes(buffer, offset, JIT_NAME_LIMIT_BYTES);

	return name.size == JIT_NAME_LIMIT_BYTES || memchr(name.data, 0, name.size);
}

bool dump_next(struct dump_cursor *cursor, struct file_buffer *buffer, struct dump_record *record)
{
	if (cursor->next_offset >= cursor->file_bytes)
		return false;
	struct reader reader = { file_buffer_bytes(buffer, cursor->next_offset, MOVE_BYTES) };

	*record =
		(struct dump_record){ .kind = reader_u32(&reader), .offset = cursor->next_offset };
	record->end_offset = record->offset + reader_u32(&reader);
	record->time = reader_u64(&reader);
	if (record->kind == DUMP_LINES) {
		record->start = reader_u64(&reader);
	} else if (record->kind == DUMP_LOAD || record->kind == DUMP_MOVE) {
		reader_take(&reader, 16); /* the pid, the tid and the address again */
		if (record->kind == DUMP_MOVE)
			record->former_start = reader_u64(&reader);
		record->start = reader_u64(&reader);
		record->size_bytes = reader_u64(&reader);
		record->index = reader_u64(&reader);
	}
	if (reader.failed || record->end_offset < record->offset + reader.offset ||
	    (record->kind == DUMP_LOAD && record->end_offset > cursor->file_bytes &&
	     !has_whole_name(buffer, record->offset + DUMP_LOAD_FIELDS_BYTES)))
		return false;
	cursor->next_offset = record->end_offset;
	return true;
}
