/*
 * Where one build of V8 keeps what. Most of it comes from the `v8dbg_` constants that Node exports
 * for debuggers, and the rest from the version. Offsets are in bytes, unless they are indices.
 */
#pragma once

#include "runtime/runtime.h"
#include "runtimes/v8/abi.h"

enum {
	V8_OPERAND_SCALES = 3,
	V8_OPCODE_LIMIT = 256,
};

struct v8_layout {
	uint32_t version; /* 1204 for 12.4 */
	struct v8_process process;
	uint32_t function_type, script_type, debug_type, bytecode_type, code_type;
	uint32_t function_flags;
	uint32_t scope_variables_index;
	uint32_t bytecode_start, bytecode_positions;
	uint32_t code_header_bytes; /* before the first instruction */
	uint32_t code_data, code_positions, code_flags, code_size;
	uint32_t code_start; /* 0 if the instructions are in the code's own object */
	uint32_t regexp_kind, baseline_kind;
	uint32_t literals_index, owner_index, inlinings_index;
	uint32_t wrapper_type; /* of what holds the owner, or 0 */
	uint32_t wasm_frame_type;
	uint8_t opcode_bytes[V8_OPERAND_SCALES][V8_OPCODE_LIMIT]; /* zeros if unknown */
};

struct v8_file {
	struct runtime_file file;
	uint64_t object_serial;
	uint64_t builtins_start, builtins_end; /* relative addresses */
	bool is_supported;
	struct v8_layout layout; /* its version is 0 in a program that only loads the library */
};

struct runtime_file *v8_recognize(const struct object *object);
