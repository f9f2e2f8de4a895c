/*
 * Reading a function's instructions so as to put probes on them. A breakpoint inside an instruction
 * would harm the program, so only code that decodes exactly, from end to end, is used.
 */
#pragma once

#include "analysis/instruction.h"
#include "base/table.h"
#include "object/symbol_table.h"

struct code_range {
	uint64_t relative_address, size_bytes;
};

struct exit_finder {
	struct object *object;
	const struct instruction_set *instructions;
	struct symbol_table symbols;
	struct function_bounds *bounds;
	/* Whether a jump through the PLT is taken to lead to the file's own function of that name.
	 */
	bool follows_stubs;

	/* What exit_finder_follow() found last. */
	VEC(struct code_range) pieces; /* the function, its cold parts, and what it jumps to */
	struct u64_vec returns;
	bool leaves_unseen; /* it may also return from code that was not found */
};

/* Borrows the object. `debug_file` may be NULL. */
void exit_finder_init(struct exit_finder *finder, struct object *object, struct object *debug_file);
void exit_finder_deinit(struct exit_finder *finder);

typedef void instruction_visitor(void *context, const struct instruction *instruction);

/* False, perhaps after some visits, if the code does not decode exactly. `visit` may be NULL. */
bool exit_finder_decode(const struct exit_finder *finder, struct code_range code,
			instruction_visitor *visit, void *context);
/* The same, as an error. */
struct error *exit_finder_check(const struct exit_finder *finder, struct code_range code);
/* Finds the instructions from which a call of this function can return. */
void exit_finder_follow(struct exit_finder *finder, struct code_range function);

static inline struct code_range symbol_code(const struct symbol *symbol)
{
	return (struct code_range){ symbol->relative_address,
				    symbol->is_unsized ? 0 : symbol->size_bytes };
}
