/* ELF's records, read from either class into their 64-bit form. A failed read leaves zeros. */
#pragma once

#include <elf.h>

#include "base/reader.h"

Elf64_Ehdr elf_read_header(struct reader *reader, bool is_64_bit);
Elf64_Phdr elf_read_segment(struct reader *reader, bool is_64_bit);
Elf64_Shdr elf_read_section(struct reader *reader, bool is_64_bit);
Elf64_Chdr elf_read_compression(struct reader *reader, bool is_64_bit);
Elf64_Sym elf_read_symbol(struct reader *reader, bool is_64_bit);
Elf64_Rela elf_read_relocation(struct reader *reader, bool is_64_bit, bool has_addend);

/* The contents of the next note with this owner and type; empty if there is none. */
struct bytes elf_next_note(struct reader *notes, uint64_t alignment, const char *owner,
			   uint32_t type);

static inline struct bytes elf_find_note(struct bytes notes, uint64_t alignment, const char *owner,
					 uint32_t type)
{
	return elf_next_note(&(struct reader){ .bytes = notes }, alignment, owner, type);
}

static inline uint64_t elf_read_word(struct reader *reader, bool is_64_bit)
{
	return is_64_bit ? reader_u64(reader) : reader_u32(reader);
}

/* The string at an offset in a string table, or "". */
static inline const char *elf_string(struct bytes strings, uint64_t offset)
{
	struct reader reader = reader_at(strings, offset);

	return reader_string(&reader);
}
