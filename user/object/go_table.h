/*
 * The table that every Go program carries for its own tracebacks ("pclntab"), from Go 1.16 on.
 * Stripping leaves it in place. Everything here points into the object, which must stay alive, and
 * only go_table_init() does more than look things up.
 */
#pragma once

#include "object/object.h"

enum go_table_version {
	GO_TABLE_1_16,
	GO_TABLE_1_18,
	GO_TABLE_1_20,
};

struct go_table {
	const struct object *object;
	enum go_table_version version;
	uint8_t instruction_quantum;
	uint32_t function_count;
	/* What function entries count from, and the places of inlining trees. */
	uint64_t text_relative_address;
	uint64_t function_data_relative_address;
	struct bytes names, unit_files, file_names, pc_values, functions;
};

enum go_function_flag {
	GO_FUNCTION_TOP_FRAME = 1 << 0, /* a stack's root */
	GO_FUNCTION_WRITES_SP = 1 << 1, /* changes sp in a way that its table does not describe */
	GO_FUNCTION_ASSEMBLY = 1 << 2,
};

struct go_function {
	uint64_t relative_address;
	uint64_t size_bytes;
	const char *name;
	/* Not 0 for the runtime's special functions. Each release renumbers them: go by `name`. */
	uint8_t id;
	uint8_t flags;	     /* always 0 in Go 1.16 */
	uint32_t start_line; /* 0 before Go 1.20 */

	uint32_t sp_values, file_values, line_values, inline_values, unit;
	struct bytes inline_tree;
};

struct go_frame {
	const char *function;
	const char *file; /* NULL if unknown */
	uint32_t line;
	uint32_t start_line;
};

/* False if the object is not Go's, which is quick to tell, or if its table is unusable. */
bool go_table_init(struct go_table *table, const struct object *object);
bool go_table_find(const struct go_table *table, uint64_t relative_address,
		   struct go_function *out);
/* Slow, unless the program has no such name. */
bool go_table_find_name(const struct go_table *table, const char *name, struct go_function *out);

/*
 * How far sp is below its value at the function's entry ("pcsp"). On x86_64 the return address is
 * at sp plus that. False where the table does not say.
 */
bool go_function_sp_delta(const struct go_table *table, const struct go_function *function,
			  uint64_t relative_address, uint32_t *delta_bytes);
/* Fills in the source frames at an address, innermost first, and counts them: 1 to `limit`. */
size_t go_function_frames(const struct go_table *table, const struct go_function *function,
			  uint64_t relative_address, struct go_frame *frames, size_t limit);
