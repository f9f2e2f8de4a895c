/* Runs the instruction analysis on a few lines of assembly, which clang assembles. */
#pragma once

#include "analysis/derive.h"
#include "object/object.h"

enum {
	AFTER_CALL = 1,
	/* A symbol says that the function starts with the source. */
	WITH_SYMBOL = 2,
	/* A table gives each hlt instruction of x86_64 a frame of 48 bytes. */
	WITH_TABLE = 4,
};

/* A static executable whose entry point is the label `pc`. */
struct object *assemble(const struct arch *arch, const char *source);
/*
 * The rule at the label `pc` of `source`, whose lines end in ';', must read as `expected`: either
 * "none", or as in "cfa=[rsp+8]+16 ra=[cfa-8] rbx=[cfa-16] rbp=lost". Only callee-saved registers
 * that have changed are listed, and a continuation has "pc" for "ra".
 */
void assert_rule(const struct arch *arch, unsigned int options, const char *source,
		 const char *expected);
bool assembled_follows_call(const struct arch *arch, const char *source);
