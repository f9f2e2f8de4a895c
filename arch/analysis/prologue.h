/*
 * The cheap way through code that keeps frame pointers but has no tables, as Chromium does. The
 * nearest prologue before an address is presumed to be its function's, and gives the size of the
 * frame. Each sample can test that: the frame pointer must be just so far above the stack pointer.
 */
#pragma once

#include "analysis/instruction.h"

struct prologue {
	uint64_t address;
	bool is_near;	   /* as near as the start of an ordinary function */
	bool is_adjoining; /* nothing shows that another function starts after it */
	bool is_underway;  /* it starts a function, and has yet to set the frame pointer */
};

/* The nearest that sets up a frame pointer and begins at or before `address`. */
struct prologue prologue_before(const struct arch *arch, const struct code_view *view,
				uint64_t address);
/* Whether most of some places in the code have a near and adjoining prologue. */
bool prologues_are_usual(const struct arch *arch, const struct code_view *view, uint64_t start,
			 size_t size);
/* The rule at `address`, from the stack pointer, if the frame has stayed as `prologue` made it. */
bool prologue_rule(const struct arch *arch, const struct code_view *view, uint64_t prologue,
		   uint64_t address, bool after_call, struct rule *rule);
