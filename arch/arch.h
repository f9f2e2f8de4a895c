/*
 * What the rest of the program knows of a processor. Every architecture is always compiled, as one
 * constant `struct arch`, so each can be tested on any machine.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "abi/registers.h"
#include "rule.h"

/* The code that an analysis may look at. Addresses are in any one space of the caller's choice. */
struct code_view {
	/* The executable bytes from `address` to the end of their segment, or NULL. */
	const uint8_t *(*bytes_at)(const struct code_view *view, uint64_t address, size_t *size);
	/* The same for constant data, such as jump tables. May be NULL. */
	const uint8_t *(*data_at)(const struct code_view *view, uint64_t address, size_t *size);
	/* The rule that an unwind table gives at `address`, if one covers it. May be NULL. */
	bool (*table_rule)(const struct code_view *view, uint64_t address, struct rule *rule);
	/* The function that holds `address`, if a symbol says. May be NULL. */
	bool (*function_bounds)(const struct code_view *view, uint64_t address, uint64_t *start,
				uint64_t *end);
	/* What the code itself calls address 0 of the view, where it holds absolute addresses. */
	uint64_t link_address;
	bool is_generated; /* it calls code that is out of view, and every call is taken to return
			    */
};

/* The `size` executable bytes at `address`, or NULL if there are fewer. */
static inline const uint8_t *code_view_bytes(const struct code_view *view, uint64_t address,
					     size_t size)
{
	size_t available = 0;
	const uint8_t *bytes = view->bytes_at(view, address, &available);

	return available >= size ? bytes : NULL;
}

enum {
	NO_REGISTER = 0xfe
};

struct instruction_set;

struct arch {
	const char *name; /* as `uname -m` prints it */
	uint16_t elf_machine;
	uint8_t register_count;
	uint8_t stack_pointer;
	uint8_t frame_pointer;
	uint8_t link_register;	 /* NO_REGISTER where a call pushes its return address */
	uint8_t result_register; /* of a system call */
	uint8_t pc_dwarf_number;
	uint8_t word_size;
	uint32_t callee_saved;			    /* a bit for each register */
	const struct instruction_set *instructions; /* NULL for a processor that has no analysis */

	/* Whether a call instruction ends just before `address`. */
	bool (*follows_call)(const struct code_view *code, uint64_t address);

	/* The size of the system call instruction that ends just before `address`, or 0. */
	size_t (*system_call_before)(const struct code_view *code, uint64_t address);
	/* The rule in the trampoline that signal handlers return to. May be NULL. */
	bool (*signal_rule)(const struct code_view *code, uint64_t address, struct rule *rule);
	/* The rule in the procedure linkage table that starts at `table_address`. May be NULL. */
	bool (*plt_rule)(const struct code_view *code, uint64_t table_address, uint64_t address,
			 struct rule *rule);
	/*
	 * Whether `address` lies between a clone system call and the call of the new thread's first
	 * function or, with `after_call`, just after that call. May be NULL.
	 */
	bool (*starts_thread)(const struct code_view *code, uint64_t address, bool after_call);
	/* Whether an instruction shortly before `address` puts that address in a register. */
	bool (*takes_address)(const struct code_view *code, uint64_t address);
	/* The last instruction in `code` that begins to set up a frame pointer, or NULL. */
	const uint8_t *(*last_prologue)(const uint8_t *code, size_t size);
};

extern const struct arch arch_x86_64, arch_aarch64;
/* The 32-bit processes of an x86_64 machine. Registers have i386's DWARF numbers. */
extern const struct arch arch_i386;

/* NULL for a processor that is not supported. */
const struct arch *arch_by_name(const char *name);
