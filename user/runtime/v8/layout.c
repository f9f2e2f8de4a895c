#include "runtime/v8/layout.h"

#include "base/text.h"
#include "object/symbol_table.h"
#include "unwind/cfi_section.h"

#define CONSTANT_PREFIX "v8dbg_"
#define AT(field) offsetof(struct v8_layout, field)

enum {
	BUILTINS_LEAST_BYTES = 512 << 10
};

/* The versions that have been tried, which are those of Node 18, 20, 22 and 24 to 26. */
static const uint32_t versions[] = { 1002, 1103, 1204, 1306, 1401, 1406 };

/* How each constant's name begins, as its end often spells a type that changes. */
static const struct {
	const char *name;
	size_t offset;
} constants[] = {
	{ "class_JSFunction__shared__", AT(process.closure_function) },
	{ "class_SharedFunctionInfo__name_or_scope_info__", AT(process.function_name) },
	{ "class_SharedFunctionInfo__script", AT(process.function_script) },
	{ "class_SharedFunctionInfo__flags__", AT(function_flags) },
	{ "type_SharedFunctionInfo__", AT(function_type) },
	{ "type_Script__", AT(script_type) },
	{ "type_ScopeInfo__", AT(process.scope_type) },
	{ "type_DebugInfo__", AT(debug_type) },
	{ "type_BytecodeArray__", AT(bytecode_type) },
	{ "type_Code__", AT(code_type) },
	{ "type_SharedFunctionInfoWrapper__", AT(wrapper_type) },
	{ "scopeinfo_idx_first_vars", AT(scope_variables_index) },
	{ "class_BytecodeArray__data__", AT(bytecode_start) },
	{ "class_Code__instruction_start__uintptr_t", AT(code_header_bytes) },
	{ "class_InstructionStream__instruction_start__", AT(code_header_bytes) },
	{ "class_Code__instruction_start__Address", AT(code_start) },
	{ "class_Code__flags__", AT(code_flags) },
	{ "class_Code__instruction_size__", AT(code_size) },
	{ "CodeKindBaseline", AT(baseline_kind) },
	{ "DeoptimizationDataLiteralArrayIndex", AT(literals_index) },
	{ "DeoptimizationDataInliningPositionsIndex", AT(inlinings_index) },
	{ "frametype_WasmFrame", AT(wasm_frame_type) },
};

static uint32_t number_at(const struct object *object, uint64_t relative_address)
{
	struct reader reader = { object_bytes_at(object, relative_address) };

	return reader_u32(&reader);
}

/* Returns the size of a pointer in V8's heap. */
static uint32_t read_constants(const struct object *object, struct v8_layout *layout)
{
	const struct object_symbols *symbols = &object->symbols[SYMBOLS_DYNAMIC];
	uint32_t pointer_bytes = 0;

	for (size_t i = 0; i < symbols->count; i++) {
		Elf64_Sym symbol = symbols->entries[i];
		const char *name = object_string(symbols->names, symbol.st_name);
		uint64_t address = symbol.st_value - object->base_virtual_address;

		if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (strcmp(name, "_ZN2v88internal7Version6major_E") == 0)
			layout->version += 100 * number_at(object, address);
		if (strcmp(name, "_ZN2v88internal7Version6minor_E") == 0)
			layout->version += number_at(object, address);
		if (!text_starts_with(name, CONSTANT_PREFIX))
			continue;
		name += strlen(CONSTANT_PREFIX);
		if (strcmp(name, "TaggedSize") == 0)
			pointer_bytes = number_at(object, address);
		for (size_t j = 0; j < ARRAY_SIZE(constants); j++)
			if (text_starts_with(name, constants[j].name))
				*(uint32_t *)((char *)layout + constants[j].offset) =
					number_at(object, address);
	}
	return pointer_bytes;
}

/* What no constant tells, or none in some versions. */
static void fill_gaps(struct v8_layout *layout)
{
	uint32_t version = layout->version;

	layout->process.function_number = layout->function_flags + sizeof(uint32_t);
	layout->process.scope_variables = (1 + layout->scope_variables_index) * sizeof(uint64_t);
	layout->bytecode_positions = version < 1204 ? 32 : 24;
	layout->code_data = version < 1204 ? 16 : 8;
	layout->code_positions = layout->code_data + sizeof(uint64_t);
	layout->regexp_kind = version < 1406 ? 3 : 4;
	layout->literals_index = layout->literals_index ?: 2;
	layout->inlinings_index = layout->inlinings_index ?: 7;
	layout->owner_index = layout->inlinings_index - 1;
	if (version == 1103) {
		layout->code_start = 40;
		layout->code_flags = 48;
		layout->code_size = 56;
	}
}

static void read_opcode_sizes(const struct object *object, struct v8_layout *layout)
{
	struct symbol table;

	if (!object_find_symbol(object, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
				&table) ||
	    table.size_bytes > sizeof(layout->opcode_bytes))
		return;
	struct reader reader = { object_bytes_at(object, table.relative_address) };

	for (size_t scale = 0; scale < V8_OPERAND_SCALES; scale++)
		reader_copy(&reader, layout->opcode_bytes[scale],
			    table.size_bytes / V8_OPERAND_SCALES);
}

/* Stripped or not, they are by far the longest stretch of code without unwind tables. */
static bool find_builtins(const struct object *object, struct v8_file *file)
{
	CLEANUP(cfi_section_deinit) struct cfi_section section = cfi_section_eh_frame(object);
	struct reader reader = { section.search_table };
	uint64_t previous = 0;
	struct cfi_function last;

	while (reader_left(&reader)) {
		uint64_t start = section.header_address + (int32_t)reader_u64(&reader);

		if (previous && start - previous > file->builtins_end - file->builtins_start) {
			file->builtins_start = previous;
			file->builtins_end = start;
		}
		previous = start;
	}
	if (cfi_section_find(&section, file->builtins_start, &last) == CFI_FOUND)
		file->builtins_start = last.end;
	return file->builtins_start + BUILTINS_LEAST_BYTES < file->builtins_end;
}

static bool is_known_version(uint32_t version)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (versions[i] == version)
			return true;
	return false;
}

struct runtime_file *v8_recognize(const struct object *object)
{
	const char *name = basename(object->path);
	bool has_name = strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0 ||
			text_starts_with(name, "libnode.so");
	struct object_section section;

	/* Node's code for large pages has a section of its own, whatever the program is called. */
	if (!has_name && !object_find_section(object, "lpstub", &section))
		return NULL;
	struct v8_file *file = NEW(
		struct v8_file, { &runtime_v8, !object_find_section(object, ".symtab", &section) },
		object->serial);
	struct v8_layout *layout = &file->layout;

	file->is_supported = read_constants(object, layout) == sizeof(uint64_t) &&
			     is_known_version(layout->version) && find_builtins(object, file);
	if (file->is_supported) {
		fill_gaps(layout);
		read_opcode_sizes(object, layout);
	}
	return &file->file;
}
