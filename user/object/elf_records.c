#include "object/elf_records.h"

Elf64_Ehdr elf_read_header(struct reader *reader, bool is_64_bit)
{
	Elf64_Ehdr header;

	reader_copy(reader, header.e_ident, EI_NIDENT);
	header.e_type = reader_u16(reader);
	header.e_machine = reader_u16(reader);
	header.e_version = reader_u32(reader);
	header.e_entry = elf_read_word(reader, is_64_bit);
	header.e_phoff = elf_read_word(reader, is_64_bit);
	header.e_shoff = elf_read_word(reader, is_64_bit);
	header.e_flags = reader_u32(reader);
	header.e_ehsize = reader_u16(reader);
	header.e_phentsize = reader_u16(reader);
	header.e_phnum = reader_u16(reader);
	header.e_shentsize = reader_u16(reader);
	header.e_shnum = reader_u16(reader);
	header.e_shstrndx = reader_u16(reader);
	return header;
}

Elf64_Phdr elf_read_segment(struct reader *reader, bool is_64_bit)
{
	Elf64_Phdr wide;
	Elf32_Phdr narrow;

	if (is_64_bit) {
		reader_copy(reader, &wide, sizeof(wide));
		return wide;
	}
	reader_copy(reader, &narrow, sizeof(narrow));
	return (Elf64_Phdr){ narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
			     narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align };
}

Elf64_Shdr elf_read_section(struct reader *reader, bool is_64_bit)
{
	Elf64_Shdr section;

	section.sh_name = reader_u32(reader);
	section.sh_type = reader_u32(reader);
	section.sh_flags = elf_read_word(reader, is_64_bit);
	section.sh_addr = elf_read_word(reader, is_64_bit);
	section.sh_offset = elf_read_word(reader, is_64_bit);
	section.sh_size = elf_read_word(reader, is_64_bit);
	section.sh_link = reader_u32(reader);
	section.sh_info = reader_u32(reader);
	section.sh_addralign = elf_read_word(reader, is_64_bit);
	section.sh_entsize = elf_read_word(reader, is_64_bit);
	return section;
}

Elf64_Chdr elf_read_compression(struct reader *reader, bool is_64_bit)
{
	Elf64_Chdr header;

	header.ch_type = reader_u32(reader);
	header.ch_reserved = is_64_bit ? reader_u32(reader) : 0;
	header.ch_size = elf_read_word(reader, is_64_bit);
	header.ch_addralign = elf_read_word(reader, is_64_bit);
	return header;
}

Elf64_Sym elf_read_symbol(struct reader *reader, bool is_64_bit)
{
	Elf64_Sym wide;
	Elf32_Sym narrow;

	if (is_64_bit) {
		reader_copy(reader, &wide, sizeof(wide));
		return wide;
	}
	reader_copy(reader, &narrow, sizeof(narrow));
	return (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
			    narrow.st_shndx, narrow.st_value, narrow.st_size };
}

Elf64_Rela elf_read_relocation(struct reader *reader, bool is_64_bit, bool has_addend)
{
	uint64_t offset = elf_read_word(reader, is_64_bit);
	uint64_t info = elf_read_word(reader, is_64_bit);

	return (Elf64_Rela){
		.r_offset = offset,
		.r_info = is_64_bit ? info : ELF64_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info)),
		.r_addend = has_addend ? elf_read_word(reader, is_64_bit) : 0,
	};
}

static void skip_padding(struct reader *reader, uint64_t alignment)
{
	reader_take(reader, -reader->offset % (alignment == 8 ? 8 : 4));
}

struct bytes elf_next_note(struct reader *notes, uint64_t alignment, const char *owner,
			   uint32_t type)
{
	while (reader_left(notes)) {
		struct bytes name, contents;
		Elf64_Nhdr note;

		reader_copy(notes, &note, sizeof(note));
		name = reader_take(notes, note.n_namesz);
		skip_padding(notes, alignment);
		contents = reader_take(notes, note.n_descsz);
		skip_padding(notes, alignment);
		if (note.n_type == type && strcmp(elf_string(name, 0), owner) == 0)
			return contents;
	}
	return (struct bytes){ 0 };
}
