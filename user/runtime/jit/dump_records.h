/*
 * The records of a jitdump file, one after another. The format is described in Linux's
 * tools/perf/Documentation/jitdump-specification.txt.
 */
#pragma once

#include "runtime/jit/file_buffer.h"

enum {
	DUMP_RECORD_HEADER_BYTES = 16,
	DUMP_LOAD_FIELDS_BYTES = 56, /* with the header; the name follows, and then the code */
};

/* Lines and unwind data come before the load that they belong to. */
enum dump_record_kind {
	DUMP_LOAD,
	DUMP_MOVE,
	DUMP_LINES,
	DUMP_UNWIND_DATA = 4,
};

struct dump_record {
	uint32_t kind;
	uint64_t offset, end_offset, time;
	uint64_t start, former_start, size_bytes, index; /* of the code */
};

struct dump_cursor {
	uint64_t first_offset, next_offset;
	uint64_t file_bytes; /* for the caller to set */
	bool has_times;	     /* on the process's monotonic clock, not the processor's counter */
};

/* False if the file is no jitdump, or not yet. */
bool dump_begin(struct dump_cursor *cursor, struct file_buffer *buffer);
/* False at the end, where the cursor stays. Of a load that is half written, the name is enough. */
bool dump_next(struct dump_cursor *cursor, struct file_buffer *buffer, struct dump_record *record);
