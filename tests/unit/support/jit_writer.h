/* A made-up JIT compiler's perf map or jitdump, and asking it for names as a window does. */
#pragma once

#include <stdio.h>

#include "runtime/jit/files.h"

struct jit_writer {
	struct jit_files *files;
	struct jit_file *file;
	FILE *out;
};

void jit_writer_init(struct jit_writer *writer, bool is_dump);
void jit_writer_deinit(struct jit_writer *writer);
/* The code's name is "code_NUMBER". In a jitdump, its line is that number too. */
void jit_writer_add(struct jit_writer *writer, uint64_t start, uint32_t size_bytes, uint32_t number,
		    int64_t time_ns);
/* Says that all that was added is in the file at this time. */
void jit_writer_flush(struct jit_writer *writer, int64_t time_ns);
/* The number of the code at each address, or 0, in a window that begins at `time_ns`. */
void jit_writer_ask(struct jit_writer *writer, const uint64_t *addresses, size_t count,
		    int64_t time_ns, uint32_t *numbers);
