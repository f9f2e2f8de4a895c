/*
 * Source frames from DWARF, for a set of addresses that is known in advance.
 *
 * Knowing them spares building any index: each unit that holds one is read once, on the first
 * request for an address in it, and only the answers are kept.
 */
#pragma once

#include "symbol/dwarf/lines.h"
#include "symbol/naming.h"
#include "symbol/overloads.h"

enum {
	SOURCE_MAP_FRAME_LIMIT = 256
};

/* The strings last as long as the map, and any may be NULL. */
struct dw_frame {
	const char *function;
	const char *file; /* where the function is declared */
	uint32_t function_line;
	struct dw_position position;
};

struct source_map;

/* NULL if the files have no DWARF. All that is passed in must outlive the map. */
struct source_map *source_map_create(const struct naming_files *files,
				     const struct string_vec *directories,
				     struct overloads *overloads,
				     const uint64_t *relative_addresses, size_t count);
/* Returns the first trouble that the map met. */
struct error *source_map_destroy(struct source_map *map);

/* Fills in the frames at address number `index`, innermost first, and counts them: maybe 0. */
size_t source_map_frames(struct source_map *map, size_t index,
			 struct dw_frame frames[SOURCE_MAP_FRAME_LIMIT]);
/* After that: the function that a call ending at the address names, or NULL. */
const char *source_map_callee(const struct source_map *map, size_t index);
