#include "object/named_symbol.h"

#include "object/elf_records.h"

bool object_find_symbol(const struct object *object, const char *name, struct symbol *out)
{
	struct object_section symbols, names;

	for (uint32_t i = 0; object_section_at(object, i, &symbols); i++) {
		if ((symbols.type != SHT_DYNSYM && symbols.type != SHT_SYMTAB) ||
		    !object_section_at(object, symbols.link, &names))
			continue;
		for (struct reader reader = { .bytes = symbols.bytes }; reader_left(&reader);) {
			Elf64_Sym entry = elf_read_symbol(&reader, object->is_64_bit);
			const char *found = elf_string(names.bytes, entry.st_name);

			if (entry.st_shndx == SHN_UNDEF || strcmp(found, name) != 0)
				continue;
			*out = (struct symbol){ entry.st_value - object->base_virtual_address,
						entry.st_size, found };
			return true;
		}
	}
	return false;
}
