#include "runtime/hotspot/layout.h"

#include <sys/param.h>

#include "object/symbol_table.h"

enum {
	ENTRY_LIMIT = 4096,
	ENTRY_LIMIT_BYTES = 128,
};

#define AT(member) offsetof(struct jvm_layout, member)

/* A field may go by several names. With no field, the entry is the type's size. */
static const struct wanted {
	const char *type, *field;
	uint16_t at;
	uint8_t since, until; /* the versions that need it; 0 for all */
} wanted[] = {
	{ "Abstract_VM_Version", "_vm_major_version", AT(major_version_at) },
	{ "Abstract_VM_Version", "_s_vm_release", AT(release_at) },
	{ "AbstractInterpreter", "_code", AT(interpreter_at) },
	{ "StubRoutines", "_call_stub_return_address", AT(call_stub_at) },
	{ "StubQueue", "_stub_buffer", AT(queue_start) },
	{ "StubQueue", "_queue_end", AT(queue_end) },
	{ "InterpreterCodelet", "_size", AT(codelet_size) },
	{ "InterpreterCodelet", "_description", AT(codelet_name) },
	{ "PerfMemory", "_prologue", AT(counters_at) },
	{ "PerfDataPrologue", "entry_offset", AT(first_counter) },
	{ "PerfDataPrologue", "num_entries", AT(counter_count) },
	{ "PerfDataEntry", "entry_length", AT(counter_size) },
	{ "PerfDataEntry", "name_offset", AT(counter_name) },
	{ "PerfDataEntry", "data_offset", AT(counter_data) },
	{ "CodeCache", "_heap", AT(heap_at), 8, 8 },
	{ "CodeCache", "_heaps", AT(heaps_at), 11 },
	{ "GenericGrowableArray", "_len", AT(array_count) },
	{ "GrowableArrayBase", "_len", AT(array_count) },
	{ "GrowableArray<int>", "_data", AT(array_items) },
	{ "CodeHeap", "_memory", AT(heap_memory) },
	{ "CodeHeap", "_segmap", AT(heap_map) },
	{ "CodeHeap", "_log2_segment_size", AT(heap_shift) },
	{ "VirtualSpace", "_low", AT(space_start) },
	{ "VirtualSpace", "_high_boundary", AT(space_end) },
	{ "HeapBlock", NULL, AT(block_bytes) },
	{ "HeapBlock::Header", "_used", AT(block_is_used) },
	{ "CodeBlob", "_name", AT(blob_name) },
	{ "CodeBlob", "_size", AT(blob_size) },
	{ "CodeBlob", "_code_offset", AT(blob_code) },
	{ "CodeBlob", "_code_begin", AT(blob_code) },
	{ "CodeBlob", "_frame_size", AT(blob_frame_words) },
	{ "CodeBlob", "_frame_complete_offset", AT(blob_frame_complete) },
	{ "CodeBlob", "_relocation_size", AT(blob_relocation_size), 25 },
	{ "CodeBlob", "_mutable_data", AT(blob_mutable_data), 25 },
	{ "nmethod", "_immutable_data", AT(blob_immutable_data), 25 },
	{ "nmethod", "_method", AT(code_method) },
	{ "CompiledMethod", "_method", AT(code_method) },
	{ "nmethod", "_compile_id", AT(code_id) },
	{ "nmethod", "_comp_level", AT(code_level) },
	{ "nmethod", "_stub_offset", AT(code_stubs) },
	{ "nmethod", "_orig_pc_offset", AT(code_original_pc) },
	{ "nmethod", "_deoptimize_offset", AT(code_deopt) },
	{ "CompiledMethod", "_deopt_handler_begin", AT(code_deopt) },
	{ "nmethod", "_deopt_handler_offset", AT(code_deopt) },
	{ "nmethod", "_deoptimize_mh_offset", AT(code_deopt_handle) },
	{ "CompiledMethod", "_deopt_mh_handler_begin", AT(code_deopt_handle) },
	{ "nmethod", "_deopt_mh_handler_offset", AT(code_deopt_handle) },
	{ "nmethod", "_metadata_offset", AT(code_metadata), 8, 21 },
	{ "nmethod", "_scopes_data_offset", AT(code_scopes) },
	{ "CompiledMethod", "_scopes_data_begin", AT(code_scopes) },
	{ "nmethod", "_scopes_pcs_offset", AT(code_pcs) },
	{ "nmethod", "_dependencies_offset", AT(code_pcs_end), 8, 21 },
	{ "Method", "_constMethod", AT(method_body) },
	{ "ConstMethod", NULL, AT(body_bytes) },
	{ "ConstMethod", "_constMethod_size", AT(body_words) },
	{ "ConstMethod", "_flags", AT(body_flags) },
	{ "ConstMethod", "_flags._flags", AT(body_flags) },
	{ "ConstMethod", "_constants", AT(body_pool) },
	{ "ConstMethod", "_code_size", AT(body_code_size) },
	{ "ConstMethod", "_name_index", AT(body_name) },
	{ "ConstMethod", "_signature_index", AT(body_signature) },
	{ "ConstantPool", NULL, AT(pool_bytes) },
	{ "ConstantPool", "_length", AT(pool_count) },
	{ "ConstantPool", "_pool_holder", AT(pool_class) },
	{ "ConstantPool", "_source_file_name_index", AT(pool_file), 17 },
	{ "InstanceKlass", "_source_file_name_index", AT(class_file), 8, 11 },
	{ "Klass", "_name", AT(class_name) },
	{ "Klass", "_class_loader_data", AT(class_loader) },
	{ "InstanceKlass", "_class_loader_data", AT(class_loader) },
	{ "ClassLoaderData", "_next", AT(loader_next) },
	{ "Symbol", "_length", AT(symbol_size) },
	{ "Symbol", "_body", AT(symbol_text) },
};

bool jvm_find_exports(const struct object *object, uint64_t exports[static EXPORT_COUNT])
{
	static const char *const names[EXPORT_COUNT] = {
		"gHotSpotVMStructs",
		"gHotSpotVMStructEntryArrayStride",
		"gHotSpotVMStructEntryTypeNameOffset",
		"gHotSpotVMStructEntryFieldNameOffset",
		"gHotSpotVMStructEntryOffsetOffset",
		"gHotSpotVMStructEntryAddressOffset",
		"gHotSpotVMTypes",
		"gHotSpotVMTypeEntryArrayStride",
		"gHotSpotVMTypeEntryTypeNameOffset",
		"gHotSpotVMTypeEntrySizeOffset",
	};
	struct symbol symbol;

	for (size_t i = 0; i < EXPORT_COUNT; i++) {
		if (!object_find_symbol(object, names[i], &symbol))
			return false;
		exports[i] = symbol.relative_address;
	}
	return true;
}

uint64_t jvm_peek(struct process_memory *memory, uint64_t runtime_address, size_t size_bytes)
{
	uint64_t value = 0;

	return process_memory_read(memory, runtime_address, &value, size_bytes) ? value : 0;
}

const char *jvm_peek_text(struct process_memory *memory, uint64_t runtime_address,
			  char text[static JVM_TEXT_BYTES])
{
	size_t in_page = MEMORY_PAGE_BYTES - runtime_address % MEMORY_PAGE_BYTES;

	memset(text, 0, JVM_TEXT_BYTES);
	if (!process_memory_read(memory, runtime_address, text, JVM_TEXT_BYTES - 1) &&
	    !process_memory_read(memory, runtime_address, text, MIN(in_page, JVM_TEXT_BYTES - 1)))
		*text = '\0';
	return text;
}

/* `field` is the address of its name, or 0 for a type's size. */
static void note_entry(struct jvm_layout *layout, struct process_memory *memory, const char *type,
		       uint64_t field, uint64_t value)
{
	char name[JVM_TEXT_BYTES] = "";

	for (const struct wanted *each = wanted; each < wanted + ARRAY_SIZE(wanted); each++)
		if (!each->field == !field && strcmp(each->type, type) == 0 &&
		    (!field ||
		     strcmp(each->field, *name ? name : jvm_peek_text(memory, field, name)) == 0))
			memcpy((char *)layout + each->at, &value, sizeof(value));
}

/* A table ends with an entry that has no name. */
static bool read_table(struct jvm_layout *layout, struct process_memory *memory,
		       const uint64_t *values, bool of_fields)
{
	uint64_t at = values[of_fields ? EXPORT_FIELDS : EXPORT_TYPES], last_type = 0;
	uint64_t stride = values[of_fields ? EXPORT_FIELD_STRIDE : EXPORT_TYPE_STRIDE];
	uint8_t copy[ENTRY_LIMIT_BYTES];
	struct bytes entry = { copy, MIN(stride, sizeof(copy)) };
	char name[JVM_TEXT_BYTES];

	for (size_t i = 0; i < ENTRY_LIMIT; i++, at += stride) {
		if (!process_memory_read(memory, at, copy, entry.size))
			return false;
		uint64_t type = jvm_field(
			entry, values[of_fields ? EXPORT_FIELD_OWNER : EXPORT_TYPE_NAME], 8);

		if (!type)
			break;
		if (type != last_type)
			jvm_peek_text(memory, last_type = type, name);
		if (of_fields)
			note_entry(layout, memory, name,
				   jvm_field(entry, values[EXPORT_FIELD_NAME], 8),
				   jvm_field(entry, values[EXPORT_FIELD_ADDRESS], 8)
					   ?: jvm_field(entry, values[EXPORT_FIELD_OFFSET], 8));
		else
			note_entry(layout, memory, name, 0,
				   jvm_field(entry, values[EXPORT_TYPE_SIZE], 8));
	}
	return true;
}

bool jvm_layout_read(struct jvm_layout *layout, struct process_memory *memory,
		     const uint64_t exports[static EXPORT_COUNT])
{
	uint64_t values[EXPORT_COUNT];

	memset(layout, 0xff, sizeof(*layout));
	layout->version = 0;
	for (size_t i = 0; i < EXPORT_COUNT; i++)
		if (!process_memory_read(memory, exports[i], &values[i], sizeof(*values)))
			return false;
	if (!values[EXPORT_FIELD_STRIDE] || !read_table(layout, memory, values, true) ||
	    !read_table(layout, memory, values, false))
		return false;
	uint32_t version = jvm_peek(memory, layout->major_version_at, 4);

	/* The process may have ended meanwhile, or be too young to know its version. */
	if (!process_memory_read(memory, exports[0], values, sizeof(*values)) ||
	    (!version && layout->major_version_at != JVM_ABSENT))
		return false;
	/* Up to Java 8, the machine had numbers of its own. */
	layout->version = layout->heap_at == JVM_ABSENT ? version : version == 25 ? 8 : 0;
	return true;
}

bool jvm_layout_is_supported(const struct jvm_layout *layout)
{
	uint32_t version = layout->version;
	struct bytes bytes = { (const uint8_t *)layout, sizeof(*layout) };

	for (const struct wanted *each = wanted; each < wanted + ARRAY_SIZE(wanted); each++)
		if (version >= each->since && (!each->until || version <= each->until) &&
		    jvm_field(bytes, each->at, 8) == JVM_ABSENT)
			return false;
	/* The tables say nothing of registers and frames, which tests must vouch for. */
	return version == 8 || version == 11 || version == 17 || version == 21 || version == 25;
}
