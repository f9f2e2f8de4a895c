/* The parsers of jitdump files and perf maps. Each returns false for a file that is of no use. */
#pragma once

#include "runtime/jit/history.h"

bool jitdump_read(struct jit_history *history, uint64_t size_bytes, const struct jit_files *files);
bool perf_map_read(struct jit_history *history, uint64_t size_bytes);

struct jit_line {
	const char *file; /* valid until the history's file is read again */
	uint32_t line;	  /* 0 if unknown */
};

/* The source of the instruction at `offset` in a load that has lines. */
struct jit_line jitdump_line(struct jit_history *history, const struct jit_load *load,
			     uint64_t offset);
