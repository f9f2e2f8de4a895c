#include "object/contents.h"

#include <gelf.h>
#include <sys/param.h>

#include "base/text.h"

/* A sparse file can claim any size at no cost to its maker. */
enum {
	/* Real files have a dozen or two, and each look-up of an address goes through them all. */
	PROGRAM_HEADER_LIMIT = 256,
	SECTION_HEADERS_LIMIT_BYTES = 16 << 20,
	NOTES_LIMIT_BYTES = 1 << 20,
	CONVERTED_SYMBOLS_LIMIT_BYTES = 64 << 20,
};

struct parser {
	struct object *object;
	Elf *elf;
	size_t note_bytes;
};

DEFINE_CLEANUP(Elf *, elf_end)

static void read_notes(struct parser *parser, struct bytes bytes, uint64_t alignment)
{
	struct object *object = parser->object;
	size_t owner, contents;
	GElf_Nhdr note;

	if (!bytes.size || bytes.size > NOTES_LIMIT_BYTES - parser->note_bytes)
		return;
	parser->note_bytes += bytes.size;
	Elf_Data *data =
		elf_getdata_rawchunk(parser->elf, bytes.data - object->file.data, bytes.size,
				     alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);

	for (size_t at = 0; (at = gelf_getnote(data, at, &note, &owner, &contents));)
		vec_push(&object->notes,
			 (struct object_note){ note.n_type, object_string(bytes, owner),
					       bytes_slice(bytes, contents, note.n_descsz) });
}

static void read_segments(struct parser *parser)
{
	struct object *object = parser->object;
	VEC(struct object_segment) segments = { 0 };
	GElf_Phdr header;

	for (int i = 0; i < PROGRAM_HEADER_LIMIT && gelf_getphdr(parser->elf, i, &header); i++) {
		/* A file that was cut short keeps what it has. */
		struct reader reader = reader_at(object->file, header.p_offset);
		struct bytes bytes =
			reader_take(&reader, MIN(header.p_filesz, reader_left(&reader)));

		if (header.p_type == PT_NOTE)
			read_notes(parser, bytes, header.p_align);
		if (header.p_type == PT_GNU_EH_FRAME)
			object->eh_frame_hdr = (struct object_section){ header.p_vaddr, bytes };
		if (header.p_type == PT_TLS)
			object->tls = (typeof(object->tls)){ header.p_vaddr, header.p_memsz,
							     header.p_align, bytes };
		if (header.p_type != PT_LOAD)
			continue;
		if (!segments.count)
			object->base_virtual_address = header.p_vaddr;
		vec_push(&segments,
			 (struct object_segment){
				 .relative_address = header.p_vaddr - object->base_virtual_address,
				 .memory_size = header.p_memsz,
				 .file_offset = header.p_offset,
				 .bytes = bytes,
				 .is_executable = header.p_flags & PF_X,
				 .is_writable = header.p_flags & PF_W,
			 });
	}
	object->segments = segments.items;
	object->segment_count = segments.count;
	if (object->eh_frame_hdr.bytes.size)
		object->eh_frame_hdr.relative_address -= object->base_virtual_address;
}

static struct bytes section_bytes(const struct parser *parser, size_t index)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(parser->elf, index), &header) || header.sh_type == SHT_NOBITS)
		return (struct bytes){ 0 };
	return bytes_slice(parser->object->file, header.sh_offset, header.sh_size);
}

/* A table can be huge, so one that is already in the form wanted is used where it lies. */
static void read_symbols(struct parser *parser, size_t index, size_t names_index,
			 struct object_symbols *symbols)
{
	struct bytes bytes = section_bytes(parser, index);

	if (symbols->entries || !bytes.size)
		return;
	symbols->names = section_bytes(parser, names_index);
	if (parser->object->is_64_bit && (uintptr_t)bytes.data % _Alignof(GElf_Sym) == 0) {
		symbols->entries = (const GElf_Sym *)bytes.data;
		symbols->count = bytes.size / sizeof(GElf_Sym);
	} else if (bytes.size <= CONVERTED_SYMBOLS_LIMIT_BYTES) {
		Elf_Data *data = elf_getdata(elf_getscn(parser->elf, index), NULL);
		GElf_Sym *copy = xcalloc(bytes.size / sizeof(Elf32_Sym) + 1, sizeof(*copy));

		while (gelf_getsym(data, symbols->count, &copy[symbols->count]))
			symbols->count++;
		symbols->entries = symbols->copy = copy;
	}
}

static void read_sections(struct parser *parser)
{
	struct object *object = parser->object;
	size_t names_index = SHN_UNDEF;
	GElf_Shdr header;

	elf_getshdrstrndx(parser->elf, &names_index);
	struct bytes names = section_bytes(parser, names_index);

	for (size_t i = 0; gelf_getshdr(elf_getscn(parser->elf, i), &header); i++) {
		struct object_section section = {
			.relative_address = header.sh_addr - object->base_virtual_address,
			.bytes = section_bytes(parser, i),
			.is_compressed = header.sh_flags & SHF_COMPRESSED,
			.is_executable = header.sh_flags & SHF_EXECINSTR,
			.name = object_string(names, header.sh_name),
			.memory_size = header.sh_size,
		};

		vec_push(&object->sections, section);
		/* Some notes are in no segment. Those of other names are annobin's, and vast. */
		if (header.sh_type == SHT_NOTE && text_starts_with(section.name, ".note"))
			read_notes(parser, section.bytes, header.sh_addralign);
		if (header.sh_type == SHT_SYMTAB)
			read_symbols(parser, i, header.sh_link, &object->symbols[SYMBOLS_FULL]);
		if (header.sh_type == SHT_DYNSYM)
			read_symbols(parser, i, header.sh_link, &object->symbols[SYMBOLS_DYNAMIC]);
	}
}

static struct error *read_header(struct bytes file, GElf_Ehdr *header)
{
	char head[sizeof(*header)] = "";

	memcpy(head, file.data, MIN(file.size, sizeof(head)));
	CLEANUP(elf_endp) Elf *elf = elf_memory(head, MIN(file.size, sizeof(head)));

	if (elf && elf_kind(elf) != ELF_K_ELF)
		return error_new("it is not an ELF file");
	if (!gelf_getehdr(elf, header))
		return error_new("its ELF header is cut short");
	if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("it is not little-endian");
	/* Their number is then in the first of them, and libelf would allocate for any number. */
	if (!header->e_shnum && header->e_shoff &&
	    bytes_slice(file, header->e_shoff, SECTION_HEADERS_LIMIT_BYTES).size)
		return error_new("it has too many sections");
	return NULL;
}

struct error *contents_read(struct object *object, int fd)
{
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	TRY(read_header(object->file, &header));
	/* libelf trusts what it has checked once, so it takes its own copy of what can change. */
	CLEANUP(elf_endp)
	Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL)
			   : elf_memory((char *)object->file.data, object->file.size);
	struct parser parser = { object, elf };

	if (!elf)
		return error_new("%s", elf_errmsg(-1));
	object->is_64_bit = gelf_getclass(elf) == ELFCLASS64;
	object->elf_machine = header.e_machine;
	read_segments(&parser);
	read_sections(&parser);
	if (header.e_entry)
		object->entry_relative_address = header.e_entry - object->base_virtual_address;
	return NULL;
}

void contents_free(struct object *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(object->symbols); i++)
		free(object->symbols[i].copy);
	vec_free(&object->notes);
	vec_free(&object->sections);
	free(object->segments);
}
