/*
 * A profile to and from columns, in two halves: the tables of code, which the windows of a pack
 * share, and everything else. Nothing is lost. The columns say which way it goes, and afterwards
 * whether it failed. What is read is checked as format.h promises.
 *
 * The numbers of the columns, and the order in each, are the format of a pack.
 */
#pragma once

#include "codec/columns.h"
#include "profile/row_copier.h"

/* Categories, libraries, sources, symbols, functions, frames and stacks. It reads into a new one.
 */
void transfer_tables(struct columns *columns, struct profile *profile);
/*
 * The rest. Its stacks are those of another profile: the copier leads to that one for writing, and
 * from it for reading. Without a copier, they are the profile's own.
 */
void transfer_tracks(struct columns *columns, struct profile *profile, struct row_copier *copier);

/* For those two. */

enum column {
	COLUMN_MISCELLANY,
	COLUMN_NAME_TEXT,
	COLUMN_FUNC_NAME,
	COLUMN_FUNC_LIB,
	COLUMN_FUNC_SOURCE,
	COLUMN_FUNC_LINE,
	COLUMN_SYMBOL_LIB,
	COLUMN_SYMBOL_NAME,
	COLUMN_SYMBOL_ADDRESS, /* wide */
	COLUMN_SYMBOL_SIZE = COLUMN_SYMBOL_ADDRESS + 2,
	COLUMN_FRAME_FUNC,
	COLUMN_FRAME_SYMBOL,
	COLUMN_FRAME_ADDRESS,
	COLUMN_FRAME_LINE,
	COLUMN_FRAME_KIND,
	COLUMN_STACK_CALLEE,
	COLUMN_STACK_PARENT,			      /* wide */
	COLUMN_STACK_FRAME = COLUMN_STACK_PARENT + 2, /* wide */
	COLUMN_TEXT = COLUMN_STACK_FRAME + 2,
	COLUMN_IDENTITY,
	COLUMN_LIFETIME,
	COLUMN_START,
	COLUMN_LENGTH,
	COLUMN_PID,
	COLUMN_PARENT,
	COLUMN_PROCESS_NAME,
	COLUMN_PROCESS_KIND,
	COLUMN_COMMAND,
	COLUMN_COMMAND_TEXT,
	COLUMN_THREAD,
	COLUMN_SAMPLE_COUNT,
	COLUMN_SAMPLE_KIND,
	COLUMN_SAMPLE_TIME, /* one for CPU time, and one for the rest */
	COLUMN_SAMPLE_REAL = COLUMN_SAMPLE_TIME + 2,
	COLUMN_SAMPLE_VALUE,
	COLUMN_SAMPLE_CPU,
	COLUMN_SAMPLE_ATTRIBUTES,
	COLUMN_STACK_KIND,
	COLUMN_NEAR_STACK,
	COLUMN_OLD_STACK, /* wide */
	COLUMN_MARKER = COLUMN_OLD_STACK + 2,
	COLUMN_MARKER_START,
	COLUMN_MARKER_LENGTH,
	COLUMN_BLOCK,
	COLUMN_BLOCK_END,
	COLUMN_BLOCK_SIZE,
	COLUMN_COUNTER,
	COLUMN_POINT_TIME,
	COLUMN_POINT_LEVEL,			      /* one for memory, and one for the rest */
	COLUMN_MARKER_VALUE = COLUMN_POINT_LEVEL + 2, /* up to COLUMN_MARKER_VALUE_END */
	COLUMN_MARKER_VALUE_END = COLUMN_MARKER_VALUE + 16,
};

/* A string's text goes where it is first used, and a number wherever it is used again. */
struct transfer {
	struct columns *columns;
	struct profile *profile;
	uint32_t *numbers_plus_one; /* for writing, by string */
	struct u32_vec strings;	    /* by number */
	uint32_t last_numbers[COLUMN_LIMIT];
	enum column text_column;
};

void transfer_init(struct transfer *transfer, struct columns *columns, struct profile *profile,
		   enum column text_column);
void transfer_deinit(struct transfer *transfer);

/* It costs least if it is `likely`. Both may be none. */
string_id transfer_string(struct transfer *transfer, enum column column, string_id id,
			  string_id likely);
/* The same for one that cannot be none. */
string_id transfer_name(struct transfer *transfer, enum column column, string_id id);
/* A number below `limit`. After a failure it is 0. */
uint64_t transfer_below(struct transfer *transfer, enum column column, uint64_t value,
			uint64_t limit);

/* Passes a count, and then runs its body for that many rows, or until a failure. */
#define transfer_each(row, transfer, column, count)                                           \
	for (uint64_t row = 0, row##_end = column_number((transfer)->columns, column, count); \
	     (row) < row##_end && !(transfer)->columns->failed; (row)++)

/* The item to write; or for reading, a new and zeroed one. */
#define transfer_item(transfer, vec, row) \
	((transfer)->columns->is_reading ? vec_extend(vec, 1) : &(vec)->items[row])
