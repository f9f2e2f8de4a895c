#include "object/go_labels.h"

#include "object/go_table.h"

#define SETTER_NAME "runtime/pprof.runtime_setProfLabel"

enum {
	/* The field is far into a `g`, and the setter stores to nothing else at such a distance. */
	LEAST_OFFSET = 256,
	OFFSET_LIMIT = 1024,
	SETTER_LIMIT_BYTES = 1024,
	FIRST_RELEASE_WITH_LISTS = 24,
	BUILD_INFO_VERSION_OFFSET = 32,
};

/* mov [base + disp32], source; with any base but rsp and r12. */
static uint32_t x86_store_offset(struct reader code)
{
	bool is_store = (reader_u8(&code) & 0xf8) == 0x48 && reader_u8(&code) == 0x89;
	uint8_t operands = reader_u8(&code);

	return is_store && operands >> 6 == 2 && (operands & 7) != 4 ? reader_u32(&code) : 0;
}

/* str source, [base, #offset]; with any base but sp, and the linker's x27. */
static uint32_t arm64_store_offset(struct reader code)
{
	uint32_t word = code.offset % 4 ? 0 : reader_u32(&code), base = word >> 5 & 31;

	return word >> 22 == 0x3e4 && base != 31 && base != 27 ? (word >> 10 & 0xfff) * 8 : 0;
}

/* 0 unless the function stores to exactly one such field. */
static uint32_t stored_offset(const struct object *object, const struct go_function *setter)
{
	struct bytes code = bytes_slice(object_bytes_at(object, setter->relative_address), 0,
					setter->size_bytes);
	uint32_t found = 0;

	for (size_t at = 0; at < code.size && at < SETTER_LIMIT_BYTES; at++) {
		uint32_t offset = object->elf_machine == EM_X86_64
					  ? x86_store_offset(reader_at(code, at))
					  : arm64_store_offset(reader_at(code, at));

		if (offset < LEAST_OFFSET || offset >= OFFSET_LIMIT || offset % 8)
			continue;
		if (found && found != offset)
			return 0;
		found = offset;
	}
	return found;
}

/* The N of go1.N; or 0 before Go 1.18, whose files have only a pointer here. */
static unsigned long release_of(const struct object *object)
{
	struct object_section section;

	object_find_section(object, ".go.buildinfo", &section);
	struct reader reader = reader_at(section.bytes, BUILD_INFO_VERSION_OFFSET);
	struct bytes text = reader_take(&reader, reader_uleb128(&reader));
	AUTO_FREE char *version = xstrndup(text.size ? (const char *)text.data : "", text.size);
	const char *number = strstr(version, "go1.");

	return number ? strtoul(number + strlen("go1."), NULL, 10) : 0;
}

bool go_labels_find(const struct object *object, struct attribute_source *out)
{
	struct go_table table;
	struct go_function setter;

	if (!object->is_64_bit || !go_table_init(&table, object) ||
	    !go_table_find_name(&table, SETTER_NAME, &setter))
		return false;
	unsigned long release = release_of(object);

	*out = (struct attribute_source){
		.offset = (int32_t)stored_offset(object, &setter),
		.form = release >= FIRST_RELEASE_WITH_LISTS ? FORM_GO_LIST : FORM_GO_MAP,
	};
	return out->offset && (release || table.version == GO_TABLE_1_16);
}
