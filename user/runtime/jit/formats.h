/* The parsers of jitdump files and perf maps. Each adds the entries that begin in a span. */
#pragma once

#include "runtime/jit/history.h"

/* False if the file is no jitdump. */
bool jitdump_read(struct jit_history *history, struct jit_span span);
/* Finds the names of the loads that were moves. If there are any, it reads the whole file. */
void jitdump_name_moved_code(struct jit_history *history);
void perf_map_read(struct jit_history *history, struct jit_span span);

struct jit_line {
	const char *file; /* valid until the history's file is read again */
	uint32_t line;	  /* 0 if unknown */
};

/* The source of the instruction at `offset` in a load that has lines. */
struct jit_line jitdump_line(struct jit_history *history, const struct jit_load *load,
			     uint64_t offset);
