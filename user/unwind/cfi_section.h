/*
 * Finds the records of call frame information in .eh_frame or .debug_frame. Nothing is parsed ahead
 * of need: a search uses the linker's table in .eh_frame_hdr, or else an index built at the first
 * search. A section borrows its bytes and belongs to one thread. All addresses are relative.
 */
#pragma once

#include "base/vec.h"
#include "object/object.h"

enum cfi_answer {
	CFI_NOT_COVERED,
	CFI_FOUND,
	CFI_DAMAGED,
};

struct cfi_index_entry {
	uint32_t start;
	uint32_t record_offset;
};

struct cfi_section {
	struct bytes bytes;
	uint64_t address;
	uint64_t base_virtual_address;
	uint8_t word_size;
	bool is_debug_frame;
	struct bytes search_table; /* pairs of 32-bit offsets from `header_address` */
	uint64_t header_address;
	bool is_indexed;
	VEC(struct cfi_index_entry) index;
};

/* One function's record (its FDE), with what it shares with others (its CIE). */
struct cfi_function {
	uint64_t start, end;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_address_column;
	uint8_t pointer_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
	bool has_landing_pads;
	/* Both read the section, so that their offsets are offsets in it. */
	struct reader initial_instructions;
	struct reader instructions;
};

/* The object's .eh_frame; an empty section if it has none. */
struct cfi_section cfi_section_eh_frame(const struct object *object);
struct cfi_section cfi_section_debug_frame(const struct object *object, struct bytes bytes);
void cfi_section_deinit(struct cfi_section *section);
enum cfi_answer cfi_section_find(struct cfi_section *section, uint64_t address,
				 struct cfi_function *function);
/* Reads an address in one of the DW_EH_PE encodings. */
uint64_t cfi_section_read_address(const struct cfi_section *section, struct reader *reader,
				  uint8_t encoding);
