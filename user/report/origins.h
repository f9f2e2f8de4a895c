/*
 * Whose code each function of a profile is, as far as names and paths tell. This only chooses
 * what a report points at, so a mistake costs no figure.
 */
#pragma once

#include "report/tally.h"

enum origin {
	ORIGIN_SYSTEM,	 /* the kernel and the C runtime */
	ORIGIN_LANGUAGE, /* an interpreter or a standard library */
	ORIGIN_PACKAGE,	 /* installed, or fetched as a dependency */
	ORIGIN_OWN,
};

struct func_origin {
	uint8_t origin;
	bool is_script : 1, is_interpreter : 1, is_unnamed : 1, is_scheduler : 1;
};

struct origins {
	struct func_origin *funcs; /* by func, since two scripts' functions may share a name */
	/* By function: it only leads to code of a higher origin, as a thread's start-up does. */
	bool *is_passage;
	const char *unseen_waits; /* a sentence, if tasks share threads here; else NULL */
};

void origins_init(struct origins *origins, const struct tally *tally);
void origins_deinit(struct origins *origins);

static inline struct func_origin origin_of_stack(const struct origins *origins,
						 const struct profile *profile, uint32_t stack)
{
	return origins->funcs[profile_leaf(profile, stack)->func];
}
