/* What control flow alone says of a function that is called. */
#pragma once

#include "analysis/code.h"

enum callee_question {
	/* No only if every path ends in a trap, a loop, or a call that does not return. */
	CALLEE_MAY_RETURN,
	/* It has a return of its own, unlike a stub that leads to another file. */
	CALLEE_HAS_RETURN,
	/* It returns and needs no other file, so it may have a convention of its own. */
	CALLEE_IS_HELPER,
};

/* The answers so far in one analysis. Zeroed, it has none. */
struct callees {
	uint32_t first_fetches_left; /* when the current question was asked */
	struct callee_answer {
		uint64_t address;
		bool is_known;
		bool value;
	} answers[CALLEE_IS_HELPER + 1][61];
};

bool callee_ask(struct callees *callees, struct code *code, enum callee_question question,
		uint64_t address);
