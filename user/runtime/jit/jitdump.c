/* The format is described in Linux's tools/perf/Documentation/jitdump-specification.txt. */
#include <sys/param.h>

#include "runtime/jit/formats.h"

enum {
	MAGIC = 0x4a695444,
	FILE_HEADER_BYTES = 40,
	HAS_PROCESSOR_TIMES = 1,
	RECORD_HEADER_BYTES = 16,
	LOAD_FIELDS_BYTES = 56, /* with the header; the name follows */
	MOVE_BYTES = 64,
	LINES_LIMIT_BYTES = 1 << 20,
};

enum record_kind {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES,
};

struct record {
	uint32_t kind;
	uint64_t offset, time;
	uint64_t start, size_bytes, index; /* of the code */
};

struct dump {
	struct jit_history *history;
	uint64_t first_offset, next_offset, size_bytes;
	bool has_times;
	int64_t clock_offset_ns;
	/* Lines come before the code that they belong to. */
	uint64_t lines_offset, lines_start;
};

/* A moved piece of code, and where its name is. */
struct origin {
	uint64_t index;
	uint64_t name_offset;
};

static bool has_whole_name(const struct dump *dump, uint64_t offset)
{
	struct bytes name = jit_history_bytes(dump->history, offset, JIT_NAME_LIMIT_BYTES);

	return name.size == JIT_NAME_LIMIT_BYTES || memchr(name.data, 0, name.size);
}

/* False at the end. Of a record that is half written, the name is enough: the code is not read. */
static bool next_record(struct dump *dump, struct record *record)
{
	if (dump->next_offset >= dump->size_bytes)
		return false;
	struct reader reader = { jit_history_bytes(dump->history, dump->next_offset, MOVE_BYTES) };

	*record = (struct record){ .kind = reader_u32(&reader), .offset = dump->next_offset };
	uint32_t record_bytes = reader_u32(&reader);

	record->time = reader_u64(&reader);
	if (record->kind == RECORD_LINES) {
		dump->lines_offset = record->offset;
		dump->lines_start = reader_u64(&reader);
	} else if (record->kind == RECORD_LOAD || record->kind == RECORD_MOVE) {
		/* The pid, the tid and the address again; in a move, the old address too. */
		reader_take(&reader, record->kind == RECORD_MOVE ? 24 : 16);
		record->start = reader_u64(&reader);
		record->size_bytes = reader_u64(&reader);
		record->index = reader_u64(&reader);
	}
	dump->next_offset += record_bytes;
	if (reader.failed || record_bytes < reader.offset)
		return false;
	return record->kind != RECORD_LOAD || dump->next_offset <= dump->size_bytes ||
	       has_whole_name(dump, record->offset + LOAD_FIELDS_BYTES);
}

static struct jit_load load_of(struct dump *dump, const struct record *record)
{
	struct jit_load load = { record->start, .name_offset = record->offset + LOAD_FIELDS_BYTES };

	if (dump->has_times)
		load.earliest_ns = load.latest_ns = (int64_t)(record->time - dump->clock_offset_ns);
	else
		jit_history_date(dump->history, &load);
	if (record->kind == RECORD_MOVE) {
		load.name_offset = 0;
		load.moved_index = record->index + 1;
	} else if (dump->lines_start == record->start) {
		load.lines_offset = dump->lines_offset;
		dump->lines_offset = 0;
	}
	return load;
}

/* Code that was moved to one of our addresses had its name given earlier, at another. */
static void name_moved_code(struct dump *dump)
{
	CLEANUP(table_deinit) struct table origins = TABLE_INIT(uint64_t, struct origin);
	struct record record;

	vec_for_each(address, &dump->history->addresses)
		vec_for_each(load, &address->loads)
			if (load->moved_index)
				table_add(&origins, &(uint64_t){ load->moved_index - 1 }, NULL);
	dump->next_offset = dump->first_offset;
	while (origins.count && next_record(dump, &record)) {
		struct origin *origin = table_find(&origins, &record.index);

		if (record.kind == RECORD_LOAD && origin)
			origin->name_offset = record.offset + LOAD_FIELDS_BYTES;
	}
	vec_for_each(address, &dump->history->addresses)
		vec_for_each(load, &address->loads) {
			const struct origin *origin =
				table_find(&origins, &(uint64_t){ load->moved_index - 1 });

			if (origin)
				load->name_offset = origin->name_offset;
		}
}

bool jitdump_read(struct jit_history *history, uint64_t size_bytes, int64_t clock_offset_ns)
{
	struct reader header = { jit_history_bytes(history, 0, FILE_HEADER_BYTES) };
	struct dump dump = { history, .size_bytes = size_bytes,
			     .clock_offset_ns = clock_offset_ns };
	uint32_t magic = reader_u32(&header);
	struct record record;

	reader_u32(&header); /* the version */
	dump.first_offset = dump.next_offset = reader_u32(&header);
	reader_take(&header, 20); /* the machine, the pid and the time */
	dump.has_times = !(reader_u64(&header) & HAS_PROCESSOR_TIMES);
	if (header.failed || magic != MAGIC || dump.first_offset < FILE_HEADER_BYTES)
		return false;
	while (next_record(&dump, &record))
		if (record.kind <= RECORD_MOVE &&
		    !jit_history_add(history, load_of(&dump, &record), record.size_bytes))
			return false;
	name_moved_code(&dump);
	return true;
}

struct jit_line jitdump_line(struct jit_history *history, const struct jit_load *load,
			     uint64_t offset)
{
	struct reader reader = { jit_history_bytes(history, load->lines_offset + 4, 4) };
	uint32_t record_bytes = reader_u32(&reader);
	struct jit_line found = { 0 };
	const char *file = "";

	reader = reader_at(jit_history_bytes(history, load->lines_offset,
					     MIN(record_bytes, LINES_LIMIT_BYTES)),
			   RECORD_HEADER_BYTES + sizeof(uint64_t));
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
