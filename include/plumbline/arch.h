/*
 * What the rest of the program knows of a processor. Every architecture is always compiled, as one
 * constant `struct arch`, so each can be tested on any machine.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "plumbline/registers.h"
#include "plumbline/rule.h"

/* The code that an analysis may look at. Addresses are in any one space of the caller's choice. */
struct code_view {
	/* The executable bytes from `address` to the end of their segment; NULL if there are none.
	 */
	const uint8_t *(*bytes_at)(const struct code_view *view, uint64_t address, size_t *size);
	/* The same for constant data, such as jump tables. May be NULL. */
	const uint8_t *(*data_at)(const struct code_view *view, uint64_t address, size_t *size);
	/* The rule that an unwind table gives at `address`, if one covers it. May be NULL. */
	bool (*table_rule)(const struct code_view *view, uint64_t address, struct rule *rule);
	/* The function that holds `address`, if a symbol says. May be NULL. */
	bool (*function_bounds)(const struct code_view *view, uint64_t address, uint64_t *start,
				uint64_t *end);
};

/* Working memory for instruction analysis, which allocates nothing itself. */
struct analysis_scratch;
struct analysis_scratch *analysis_scratch_create(void);
void analysis_scratch_destroy(struct analysis_scratch *scratch);

struct arch {
	const char *name; /* as `uname -m` prints it */
	uint16_t elf_machine;
	uint8_t register_count;
	uint8_t stack_pointer;
	uint8_t frame_pointer;
	uint32_t callee_saved; /* a bit for each register */

	/*
	 * Derives the rule at `address` from the instructions, in bounded time. `after_call` says
	 * that it is a return address, not an interrupted pc. False if the code does not prove one
	 * rule.
	 */
	bool (*analyze)(struct analysis_scratch *scratch, const struct code_view *code,
			uint64_t address, bool after_call, struct rule *rule);
	/* Whether a call instruction ends just before `address`. */
	bool (*follows_call)(const struct code_view *code, uint64_t address);
};

extern const struct arch arch_x86_64, arch_aarch64;

/* NULL for a processor that is not supported. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf_machine(uint16_t elf_machine);
