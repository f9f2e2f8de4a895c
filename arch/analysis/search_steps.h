/* What the files of the search share. Each function here acts on the path being followed. */
#pragma once

#include "analysis/search.h"

enum {
	DOUBT_OF_CALL = 1,
	DOUBT_OF_PADDED_CALL = 16,
	/* A compiler sends a case that cannot happen anywhere, often to another function. */
	DOUBT_OF_FAILED_BOUND = 8,
	DOUBT_OF_STRAY_BRANCH = 64,
	DOUBT_OF_GUESS = 1 << 16,
};

static inline const struct instruction_set *search_set(const struct search *search)
{
	return search->code.set;
}

static inline struct value search_stack_pointer(const struct search *search)
{
	return search->path.state.operands[search_set(search)->arch->stack_pointer];
}

static inline bool pushes_return_address(const struct search *search)
{
	return search_set(search)->link_register == OPERAND_NONE;
}

bool calls_are_to_helpers(struct search *search);
/*
 * A function that follows the ABI has a frame when it calls. A path that shows none has run into
 * the next function, unless the callee is a helper that is seen to return. With a link register
 * such a path ends with the wrong return address, and needs no check.
 */
bool calls_fit(struct search *search, struct value cfa);
/* Looks for a prologue in the path so far, which ends at its first call or at an unknown jump. */
void calls_weigh_prologue(struct search *search, const struct call *call);
void calls_pass(struct search *search, const struct instruction *instruction);
/*
 * Whether the path has been through a prologue since its last call, which then did not return. A
 * prologue saves the link register, or makes up for a pushed return address in the alignment.
 */
bool calls_ran_into_prologue(struct search *search);
/*
 * Compilers gather the cold parts of all functions in one far place. There, a call that does not
 * return runs into another function's part, which jumps back to that function.
 */
bool calls_may_misplace_jump(struct search *search, const struct instruction *jump);

void exits_by_tail_call(struct search *search);
void exits_by_return(struct search *search, struct value return_address);
/* Notes a jump to an address that the stack or a register already holds at the start. */
void exits_note_continuation(struct search *search, struct value target);
/* False if no unwind table covers the path's address. */
bool exits_by_table(struct search *search);
