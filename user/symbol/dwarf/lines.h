/* A unit's line table: its file names, and the source position of each address. */
#pragma once

#include "symbol/dwarf/unit.h"

struct dw_position {
	const char *file; /* kept by the context; NULL if unknown */
	uint32_t line, column;
};

/* The full path of a file that the unit's entries refer to by number, or NULL. */
const char *dw_unit_file_path(struct dw_unit *unit, uint64_t number);
/* Runs the line program once, setting the zeroed positions of those ascending addresses it has. */
void dw_unit_find_lines(struct dw_unit *unit, const uint64_t *addresses, size_t count,
			struct dw_position *positions);

/* For the unit, which owns it. */
void dw_line_program_destroy(struct dw_line_program *program);
