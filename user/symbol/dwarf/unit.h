/* One unit of DWARF 2 to 5, and the entries ("DIEs") in it. Addresses here are ELF virtual ones. */
#pragma once

#include <dwarf.h>

#include "symbol/dwarf/file.h"

/* The attributes that we read. */
enum dw_field {
	DW_UNREAD,
	DW_NAME,
	DW_LINKAGE_NAME,
	DW_ORIGIN,
	DW_SPECIFICATION,
	DW_LOW_PC,
	DW_HIGH_PC,
	DW_RANGE_LIST,
	DW_DECL_FILE,
	DW_DECL_LINE,
	DW_CALL_FILE,
	DW_CALL_LINE,
	DW_CALL_COLUMN,
	DW_LANGUAGE,
	DW_DIRECTORY,
	DW_LINE_PROGRAM,
	DW_ADDR_BASE,
	DW_RANGES_BASE,
	DW_RNGLISTS_BASE,
	DW_STR_OFFSETS_BASE,
	DW_SPLIT_NAME,
	DW_SPLIT_ID,
	DW_FIELD_COUNT,
};

struct dw_value {
	uint16_t form;	 /* 0 if the attribute is absent */
	uint64_t number; /* for DW_FORM_string, the string's offset in what was being read */
};

struct dw_entry {
	struct dw_unit *unit;
	uint64_t offset; /* in the unit */
	uint16_t tag;
	struct dw_value fields[DW_FIELD_COUNT];
};

struct dw_attribute_layout {
	uint16_t form;
	uint8_t field;
	int8_t size_bytes; /* -1 if it varies */
	int64_t implicit_value;
};

/* An abbreviation: what entries with one code consist of. */
struct dw_layout {
	uint64_t code;
	uint16_t tag;
	bool has_children;
	uint32_t first_attribute, attribute_count;
	int64_t size_bytes; /* -1 if it varies */
};

/* A function, or a namespace or type that has entries inside it. */
struct dw_container {
	uint64_t offset, end_offset;
	uint32_t parent;
	uint32_t name_hash; /* of its tag too; 0 until it is needed */
};

/* Where a unit's part of each section starts. */
struct dw_place {
	uint64_t starts[DW_SECTION_COUNT];
	struct dw_unit *skeleton; /* for a split unit: its stand-in in the linked file */
};

struct dw_encoding {
	uint16_t version;
	uint8_t address_size, offset_size;
};

struct dw_unit {
	struct dw_file *file;
	struct dw_place place;
	struct bytes bytes; /* with the header */
	struct dw_encoding encoding;
	uint64_t split_id;
	struct dw_entry root;

	/* Each of these is filled in as it is needed. */
	struct reader unread_layouts;
	VEC(struct dw_layout) layouts;
	VEC(struct dw_attribute_layout) attributes;
	VEC(struct dw_container) containers;
	struct dw_line_program *line_program;
};

/* NULL if the unit is damaged. */
struct dw_unit *dw_unit_create(struct dw_file *file, const struct dw_place *place);
void dw_unit_destroy(struct dw_unit *unit);
DEFINE_CLEANUP(struct dw_unit *, dw_unit_destroy)

/* The unit that holds this one's addresses and lines. */
static inline struct dw_unit *dw_linked_unit(struct dw_unit *unit)
{
	return unit->place.skeleton ?: unit;
}

/* Reads at an offset into the unit's part of a section. */
static inline struct reader dw_unit_reader(const struct dw_unit *unit, enum dw_section section,
					   uint64_t offset)
{
	return reader_at(dw_file_section(unit->file, section),
			 unit->place.starts[section] + offset);
}

/* Visits a unit's entries in order. Start with dw_walk_begin(). */
struct dw_walk {
	struct dw_unit *unit;
	struct reader reader;
	uint32_t next_depth;
	bool is_unread;

	/* The current entry. The root's depth is 0. */
	uint64_t offset;
	uint32_t depth;
	struct dw_layout layout;
};

static inline struct dw_walk dw_walk_begin(struct dw_unit *unit)
{
	return (struct dw_walk){ unit, reader_at(unit->bytes, unit->root.offset) };
}

bool dw_walk_next(struct dw_walk *walk);
/* Decodes the current entry, at most once. Entries that are not read are skipped far faster. */
void dw_walk_read(struct dw_walk *walk, struct dw_entry *out);
bool dw_unit_read_entry(struct dw_unit *unit, uint64_t offset, struct dw_entry *out);
