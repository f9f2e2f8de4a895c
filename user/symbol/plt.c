#include "symbol/plt.h"

#include "base/text.h"

/* mov slot(%rip), %r11 */
#define RETPOLINE_LOAD "\x4c\x8b\x1d"

enum {
	STUB_LIMIT_BYTES = 32,
	STUB_ALIGNMENT = 8,
};

static bool skip_bytes(struct reader *code, const char *bytes)
{
	size_t size = strlen(bytes);

	if (reader_left(code) < size || memcmp(code->bytes.data + code->offset, bytes, size) != 0)
		return false;
	code->offset += size;
	return true;
}

/* [endbr64] [mov $index, %r11d] [bnd] jmp *slot(%rip), padded to 8 or 16 bytes. */
static bool decode_x86_64(struct reader *code, struct plt_stub *stub, uint64_t *slot)
{
	skip_bytes(code, "\xf3\x0f\x1e\xfa");
	if (skip_bytes(code, "\x41\xbb"))
		reader_u32(code);
	skip_bytes(code, "\xf2");
	if (!skip_bytes(code, "\xff\x25"))
		return false;
	*slot = stub->relative_address + (int32_t)reader_u32(code);
	*slot += code->offset;
	/* A lazy stub goes on to push its index. */
	stub->size_bytes = code->offset > 8 || skip_bytes(code, "\x68") ? 16 : 8;
	return true;
}

/* lld's, for "-z retpolineplt": the load, and a jump to the thunk or, if it is lazy, a call. */
static bool decode_retpoline(struct reader *code, struct plt_stub *stub, uint64_t *slot)
{
	if (!skip_bytes(code, RETPOLINE_LOAD))
		return false;
	*slot = stub->relative_address + (int32_t)reader_u32(code);
	*slot += code->offset;
	stub->size_bytes = skip_bytes(code, "\xe9") ? 16 : 32;
	return stub->size_bytes == 16 || skip_bytes(code, "\xe8");
}

/* The thunk comes before the stubs. All of them share it, so it has no one target. */
static bool find_retpoline_thunk(const struct object_section *section, uint64_t offset,
				 struct plt_stub *out)
{
	for (uint64_t size_bytes = 32; size_bytes <= 48; size_bytes += 16) {
		struct reader code = reader_at(section->bytes, size_bytes);

		*out = (struct plt_stub){ section->relative_address, size_bytes, "retpoline" };
		if (skip_bytes(&code, RETPOLINE_LOAD))
			return offset < size_bytes;
	}
	return false;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716] br x17. */
static bool decode_aarch64(struct reader *code, uint64_t base_virtual_address,
			   struct plt_stub *stub, uint64_t *slot)
{
	const uint64_t page_mask = ~UINT64_C(0xfff);
	uint64_t page;
	uint32_t adrp, load;
	int32_t pages;

	skip_bytes(code, "\x5f\x24\x03\xd5");
	page = (base_virtual_address + stub->relative_address + code->offset) & page_mask;
	adrp = reader_u32(code);
	load = reader_u32(code);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return false;
	pages = (int32_t)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;
	*slot = page + pages * INT64_C(4096) + (load >> 10 & 0xfff) * 8 - base_virtual_address;
	reader_u32(code);
	skip_bytes(code, "\x9f\x21\x03\xd5");
	stub->size_bytes = code->offset + sizeof(uint32_t);
	return true;
}

static bool decode(const struct object *object, struct plt_stub *stub, uint64_t *slot)
{
	struct reader code = { .bytes = object_bytes_at(object, stub->relative_address) };

	if (object->elf_machine == EM_AARCH64)
		return decode_aarch64(&code, object->base_virtual_address, stub, slot);
	return object->elf_machine == EM_X86_64 &&
	       (decode_retpoline(&code, stub, slot) || decode_x86_64(&code, stub, slot));
}

static const char *relocation_target(const struct object *object,
				     const struct symbol_table *symbols,
				     const Elf64_Rela *relocation)
{
	uint64_t index = ELF64_R_SYM(relocation->r_info);
	uint64_t resolver = relocation->r_addend - object->base_virtual_address;
	const struct object_symbols *dynamic = &object->symbols[SYMBOLS_DYNAMIC];
	const struct symbol *symbol;

	/* An indirect function's slot names no symbol, only the code that will fill it in. */
	if (!index) {
		symbol = symbol_table_find(symbols, resolver);
		return symbol && symbol->relative_address == resolver ? symbol->name : "";
	}
	return index < dynamic->count
		       ? object_string(dynamic->names, dynamic->entries[index].st_name)
		       : "";
}

static const char *slot_target(const struct object *object, const struct symbol_table *symbols,
			       uint64_t slot)
{
	static const char *const sections[] = { ".rela.plt", ".rela.iplt", ".rela.dyn" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct object_section section;
		struct reader reader = { 0 };

		object_find_section(object, sections[i], &section);
		for (reader.bytes = section.bytes; reader_left(&reader);) {
			Elf64_Rela relocation = reader_relocation(&reader);

			if (relocation.r_offset - object->base_virtual_address == slot)
				return relocation_target(object, symbols, &relocation);
		}
	}
	return "";
}

static const struct object_section *find_plt(const struct object *object, uint64_t relative_address)
{
	vec_for_each(section, &object->sections)
		if (section->is_executable &&
		    relative_address - section->relative_address < section->memory_size &&
		    (text_starts_with(section->name, ".plt") ||
		     strcmp(section->name, ".iplt") == 0))
			return section;
	return NULL;
}

bool plt_find_stub(const struct object *object, const struct symbol_table *symbols,
		   uint64_t relative_address, struct plt_stub *out)
{
	const struct object_section *section = find_plt(object, relative_address);
	uint64_t offset, slot;

	if (!section || !object->is_64_bit)
		return false;
	offset = relative_address - section->relative_address;
	if (find_retpoline_thunk(section, offset, out))
		return true;
	/* Linkers differ in a stub's size, and seldom record it. */
	for (uint64_t back = offset % STUB_ALIGNMENT; back <= offset && back < STUB_LIMIT_BYTES;
	     back += STUB_ALIGNMENT) {
		out->relative_address = relative_address - back;
		if (decode(object, out, &slot) && back < out->size_bytes) {
			out->target = slot_target(object, symbols, slot);
			return *out->target;
		}
	}
	return false;
}
