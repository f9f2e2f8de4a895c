#include "object/thread_local.h"

enum {
	ARM64_CONTROL_BLOCK_BYTES = 16
};

static bool is_supported(const struct object *object)
{
	return object->is_64_bit && object->tls.memory_size &&
	       (object->elf_machine == EM_X86_64 || object->elf_machine == EM_AARCH64);
}

/* Only a program has a place for a debugger's list of libraries, or else is not relocated. */
static bool is_program(const struct object *object)
{
	struct object_section section;
	Elf64_Dyn entry;

	if (!object_find_section(object, ".dynamic", &section))
		return true;
	for (struct reader reader = { section.bytes }; reader_left(&reader);) {
		reader_copy(&reader, &entry, sizeof(entry));
		if (entry.d_tag == DT_DEBUG)
			return true;
	}
	return false;
}

/* A program's block ends at the thread pointer, or on aarch64 follows what that points to. */
static uint64_t fixed_offset(const struct object *object, uint64_t offset)
{
	uint64_t address = object->tls.virtual_address, size = object->tls.memory_size;
	uint64_t mask = (object->tls.alignment ?: 1) - 1;

	if (object->elf_machine == EM_X86_64)
		return offset - size - ((-address - size) & mask);
	return offset + ARM64_CONTROL_BLOCK_BYTES + ((address - ARM64_CONTROL_BLOCK_BYTES) & mask);
}

/* TLS_FIXED for any other relocation. The two processors' numbers do not overlap. */
static enum tls_access access_of(uint32_t type)
{
	if (type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL)
		return TLS_OFFSET;
	if (type == R_X86_64_DTPMOD64 || type == R_AARCH64_TLS_DTPMOD)
		return TLS_MODULE;
	return type == R_X86_64_TLSDESC || type == R_AARCH64_TLSDESC ? TLS_DESCRIPTOR : TLS_FIXED;
}

static Elf64_Sym dynamic_symbol(const struct object *object, size_t index)
{
	const struct object_symbols *symbols = &object->symbols[SYMBOLS_DYNAMIC];

	return index < symbols->count ? symbols->entries[index] : (Elf64_Sym){ 0 };
}

/*
 * A slot that names the variable leads to whichever file's copy the process uses. If there is none,
 * the variable is private, and any slot without a name leads into this file's block.
 */
static bool find_slot(const struct object *object, const char *section_name, uint64_t offset,
		      bool is_named, struct thread_local_place *out)
{
	struct object_section section;

	object_find_section(object, section_name, &section);
	for (struct reader reader = { section.bytes }; reader_left(&reader);) {
		Elf64_Rela relocation = reader_relocation(&reader);
		size_t index = ELF64_R_SYM(relocation.r_info);

		*out = (struct thread_local_place){ access_of(ELF64_R_TYPE(relocation.r_info)),
						    relocation.r_offset -
							    object->base_virtual_address };
		if (out->access == TLS_FIXED || !index == is_named)
			continue;
		Elf64_Sym symbol = dynamic_symbol(object, index);
		uint64_t known = symbol.st_value + relocation.r_addend;

		if (is_named && (!symbol.st_shndx || symbol.st_value != offset))
			continue;
		if (!is_named && out->access == TLS_MODULE)
			known = reader_u64(&(struct reader){ object_bytes_at(
				object, out->slot_relative_address + sizeof(uint64_t)) });
		out->offset = (int32_t)(offset - known);
		return true;
	}
	return false;
}

static bool locate(const struct object *object, uint64_t offset, struct thread_local_place *out)
{
	if (is_program(object)) {
		*out = (struct thread_local_place){ TLS_FIXED, 0,
						    (int32_t)fixed_offset(object, offset) };
		return true;
	}
	for (int is_named = 1; is_named >= 0; is_named--)
		if (find_slot(object, ".rela.dyn", offset, is_named, out) ||
		    find_slot(object, ".rela.plt", offset, is_named, out))
			return true;
	return false;
}

bool thread_local_by_name(const struct object *object, const char *name,
			  struct thread_local_place *out)
{
	const struct object_symbols *symbols = &object->symbols[SYMBOLS_DYNAMIC];

	for (size_t i = 0; is_supported(object) && i < symbols->count; i++) {
		Elf64_Sym symbol = symbols->entries[i];

		if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS && symbol.st_shndx &&
		    strcmp(object_string(symbols->names, symbol.st_name), name) == 0)
			return locate(object, symbol.st_value, out);
	}
	return false;
}

bool thread_local_by_tag(const struct object *object, uint64_t tag, struct thread_local_place *out)
{
	struct bytes image = object->tls.image;
	const uint8_t *found = is_supported(object) && image.size
				       ? memmem(image.data, image.size, &tag, sizeof(tag))
				       : NULL;

	return found && locate(object, found - image.data, out);
}
