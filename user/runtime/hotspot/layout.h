/*
 * Where one build of HotSpot keeps what we read. It describes its own structures to debuggers, in
 * tables that are filled in when it is loaded, so they are read from the process.
 */
#pragma once

#include "runtime/runtime.h"

/* The exported variables that lead to the tables. */
enum jvm_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_STRIDE,
	EXPORT_FIELD_OWNER,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_COUNT,
};

/* Offsets of fields, sizes of types and addresses of static fields. */
struct jvm_layout {
	uint64_t major_version_at, release_at, heap_at, heaps_at, interpreter_at, call_stub_at;
	uint64_t counters_at, first_counter, counter_count, counter_size, counter_name,
		counter_data;
	uint64_t array_count, array_items, queue_start, queue_end, codelet_size, codelet_name;
	uint64_t heap_memory, heap_map, heap_shift, space_start, space_end;
	uint64_t block_bytes, block_is_used;
	uint64_t blob_name, blob_size, blob_code, blob_frame_words, blob_frame_complete;
	uint64_t blob_relocation_size, blob_mutable_data, blob_immutable_data;
	uint64_t code_method, code_id, code_level, code_stubs, code_original_pc;
	uint64_t code_deopt, code_deopt_handle, code_metadata, code_scopes, code_pcs, code_pcs_end;
	uint64_t method_body, body_bytes, body_words, body_flags, body_pool, body_code_size;
	uint64_t body_name, body_signature;
	uint64_t pool_bytes, pool_count, pool_class, pool_file;
	uint64_t class_name, class_file, class_loader, loader_next, symbol_size, symbol_text;
	uint32_t version; /* of Java; 0 until it is known */
};

#define JVM_ABSENT UINT64_MAX

/* Gives relative addresses. False if the file is another JVM's. */
bool jvm_find_exports(const struct object *object, uint64_t exports[static EXPORT_COUNT]);
/* From runtime addresses. False if the process cannot be read. */
bool jvm_layout_read(struct jvm_layout *layout, struct process_memory *memory,
		     const uint64_t exports[static EXPORT_COUNT]);
bool jvm_layout_is_supported(const struct jvm_layout *layout);

/* An unsigned number of up to 8 bytes in the process, or in a copy; 0 if it is not there. */
uint64_t jvm_peek(struct process_memory *memory, uint64_t runtime_address, size_t size_bytes);

static inline uint64_t jvm_field(struct bytes bytes, uint64_t offset, size_t size_bytes)
{
	struct reader reader = reader_at(bytes, offset);
	uint64_t value = 0;

	reader_copy(&reader, &value, size_bytes);
	return value;
}

enum {
	JVM_TEXT_BYTES = 64
};

/* The start of a C string; empty if it cannot be read. */
const char *jvm_peek_text(struct process_memory *memory, uint64_t runtime_address,
			  char text[static JVM_TEXT_BYTES]);
