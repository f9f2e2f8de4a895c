#include "object/go_module.h"

/* Places in the runtime's `moduledata`, in words. */
enum {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
	MODULE_WORD_LIMIT = 48,
	CANDIDATE_LIMIT = 16,
};

static bool read_version(const struct object *object, struct bytes bytes,
			 enum go_table_version *version)
{
	static const uint32_t magic_numbers[] = {
		[GO_TABLE_1_16] = 0xfffffffa,
		[GO_TABLE_1_18] = 0xfffffff0,
		[GO_TABLE_1_20] = 0xfffffff1,
	};
	struct reader reader = { .bytes = bytes };
	uint32_t magic = reader_u32(&reader);
	uint16_t padding = reader_u16(&reader);
	uint8_t quantum = reader_u8(&reader), word_size = reader_u8(&reader);

	if (padding || !quantum || quantum > 4 || word_size != (object->is_64_bit ? 8 : 4))
		return false;
	for (*version = 0; *version < ARRAY_SIZE(magic_numbers); ++*version) {
		if (magic == magic_numbers[*version])
			return true;
	}
	return false;
}

bool go_module_find_table(const struct object *object, struct object_section *table,
			  enum go_table_version *version)
{
	if (object_find_section(object, ".gopclntab", table) ||
	    object_find_section(object, ".data.rel.ro.gopclntab", table))
		return read_version(object, table->bytes, version);

	/* An external linker merges the table of position-independent code with other data. */
	if (!object_find_section(object, ".go.buildinfo", table) ||
	    !object_find_section(object, ".data.rel.ro", table))
		return false;
	while (table->bytes.size && !read_version(object, table->bytes, version)) {
		table->bytes = bytes_slice(table->bytes, 8, table->bytes.size - 8);
		table->relative_address += 8;
	}
	return table->bytes.size;
}

static size_t word_size(const struct object *object)
{
	return object->is_64_bit ? 8 : 4;
}

static struct reader relocations(const struct object *object)
{
	struct object_section section;

	object_find_section(object, ".rela.dyn", &section);
	return (struct reader){ .bytes = section.bytes };
}

/* The words at an address once loaded: lld puts pointers in relocations alone. */
static void read_words(const struct object *object, uint64_t virtual_address,
		       uint64_t words[MODULE_WORD_LIMIT])
{
	struct reader reader = { .bytes = object_bytes_at(
					 object, virtual_address - object->base_virtual_address) };

	for (size_t i = 0; i < MODULE_WORD_LIMIT; i++)
		words[i] = reader_word(&reader, object->is_64_bit);
	if (words[0])
		return;
	for (reader = relocations(object); reader_left(&reader);) {
		Elf64_Rela relocation = reader_relocation(&reader);
		uint64_t index = (relocation.r_offset - virtual_address) / word_size(object);

		if (index < MODULE_WORD_LIMIT)
			words[index] = relocation.r_addend;
	}
}

/* The virtual addresses of the first few words that point at `target`. */
static size_t find_pointers(const struct object *object, uint64_t target,
			    uint64_t places[CANDIDATE_LIMIT])
{
	static const char *const homes[] = { ".go.module", ".noptrdata" };
	struct object_section section;
	struct reader reader;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(homes) && !count; i++) {
		object_find_section(object, homes[i], &section);
		reader = (struct reader){ .bytes = section.bytes };
		while (reader_left(&reader) && count < CANDIDATE_LIMIT) {
			uint64_t place = section.relative_address + reader.offset;

			if (reader_word(&reader, object->is_64_bit) == target)
				places[count++] = place + object->base_virtual_address;
		}
	}
	if (count)
		return count;
	for (reader = relocations(object); reader_left(&reader) && count < CANDIDATE_LIMIT;) {
		Elf64_Rela relocation = reader_relocation(&reader);

		if ((uint64_t)relocation.r_addend == target)
			places[count++] = relocation.r_offset;
	}
	return count;
}

static size_t function_data_index(enum go_table_version version, const uint64_t *words,
				  uint64_t table_end)
{
	if (version == GO_TABLE_1_18)
		return MODULE_FUNCTION_DATA_1_18;
	/* From Go 1.26 the table's end follows it, which finds it even if fields are added. */
	for (size_t i = MODULE_FUNCTION_DATA_1_20; i + 1 < MODULE_WORD_LIMIT; i++) {
		if (words[i + 1] == table_end)
			return i;
	}
	return MODULE_FUNCTION_DATA_1_20;
}

bool go_module_read(const struct object_section *section, struct go_table *table)
{
	const struct object *object = table->object;
	uint64_t base = object->base_virtual_address, start = section->relative_address + base;
	uint64_t places[CANDIDATE_LIMIT], words[MODULE_WORD_LIMIT];
	size_t count = find_pointers(object, start, places), index;

	for (size_t i = 0; i < count; i++) {
		read_words(object, places[i], words);
		if (words[MODULE_NAMES] != start + (table->names.data - section->bytes.data))
			continue;
		index = function_data_index(table->version, words, start + section->bytes.size);
		table->text_relative_address = words[MODULE_TEXT] - base;
		table->function_data_relative_address = words[index] - base;
		return true;
	}
	return false;
}
