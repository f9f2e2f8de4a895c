/*
 * One file's DWARF sections, each decompressed when first needed, and the units in them.
 *
 * This folder reads only what names an address. libdw would decompress every section on opening,
 * open by itself whatever path a file names, and could read neither ".dwp" files nor zstd.
 */
#pragma once

#include "base/table.h"
#include "object/section_data.h"

enum dw_section {
	DW_INFO,
	DW_ABBREV,
	DW_ADDR,
	DW_ARANGES,
	DW_CU_INDEX,
	DW_LINE,
	DW_LINE_STR,
	DW_RANGES,
	DW_RNGLISTS,
	DW_STR,
	DW_STR_OFFSETS,
	DW_SECTION_COUNT,
};

/* What the files of one object share. */
struct dw_context {
	struct error *error; /* the first trouble met */
	/* Entries can share lists, so that a small file could ask for endless work. */
	int64_t steps_left;
	/* Linkers leave the entries of discarded code behind, at addresses below this. */
	uint64_t code_start_address;
	struct string_table strings;
};

struct dw_unit;

struct dw_unit_slot {
	uint64_t offset;
	struct dw_unit *unit; /* NULL until dw_file_unit_at() opens it */
};

struct dw_file {
	struct dw_context *context;
	struct object *object;
	bool is_split;		    /* a ".dwo" or ".dwp" */
	struct dw_file *supplement; /* borrowed; may be NULL */
	struct section_data sections[DW_SECTION_COUNT];
	bool is_loaded[DW_SECTION_COUNT];
	VEC(struct dw_unit_slot) units; /* see dw_file_list_units() */
};

/* Takes a reference to the object. */
struct dw_file *dw_file_create(struct dw_context *context, struct object *object, bool is_split);
void dw_file_destroy(struct dw_file *file);
DEFINE_CLEANUP(struct dw_file *, dw_file_destroy)

struct bytes dw_file_section(struct dw_file *file, enum dw_section section);
/* Fills in `units`, once. */
void dw_file_list_units(struct dw_file *file);
/* The number of the last unit that starts at or before an offset in DW_INFO, or NO_INDEX. */
uint32_t dw_file_unit_number(struct dw_file *file, uint64_t offset);
/* That unit, kept open until the file is destroyed. NULL if it is damaged. */
struct dw_unit *dw_file_unit_at(struct dw_file *file, uint64_t offset);
void dw_file_report_damage(struct dw_file *file, const char *what);

/* Accounts for work done. False once there has been too much. */
static inline bool dw_file_spend(struct dw_file *file, uint64_t steps)
{
	file->context->steps_left -= steps;
	if (file->context->steps_left < 0)
		dw_file_report_damage(file, "entries repeat without end");
	return file->context->steps_left >= 0;
}

/* The text, kept for as long as the context. */
static inline const char *dw_keep_string(struct dw_context *context, const char *text)
{
	return string_table_get(&context->strings, string_table_intern(&context->strings, text));
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t dw_read_number(struct reader *reader, size_t size_bytes)
{
	uint64_t number = 0;

	if (size_bytes == sizeof(uint32_t))
		return reader_u32(reader);
	if (size_bytes <= sizeof(number))
		reader_copy(reader, &number, size_bytes);
	else
		reader_fail(reader);
	return number;
}

/* Takes a record that opens with its length, whose form also tells the size of offsets in it. */
struct reader dw_read_record(struct reader *section, uint8_t *offset_size);
