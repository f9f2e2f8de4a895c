/*
 * A site is a place in an object's code at which a frame can stand, with all that the walk needs to
 * know of it. Nearly every rule fits in the site itself, in compact form.
 */
#pragma once

#include "analysis/derive.h"
#include "unwind/tables.h"

/* How a frame came to stand at its address. */
enum site_kind {
	SITE_INTERRUPTED,
	SITE_RETURN,	  /* the address is a return address */
	SITE_SYSTEM_CALL, /* the address follows a system call instruction */
	SITE_KIND_MASK = 3,
	/* Added to a kind: what analysis says, for when a table misleads or a presumption fails. */
	SITE_SECOND_OPINION = 4,
	SITE_KIND_BITS = 3,
};

enum site_form {
	SITE_NO_RULE,
	SITE_DAMAGED,
	SITE_UNREADABLE,
	SITE_GENERATED,
	SITE_ROOT, /* this and the rest have rules */
	SITE_COMPACT,
	SITE_FULL, /* the cache holds the rule; `cfa_offset` is its number there */
};

enum site_flag {
	/* It follows a call, or is known to be returned to without one. */
	SITE_IS_RETURN_TARGET = 1 << 0,
	SITE_IS_TRAMPOLINE = 1 << 1, /* signal handlers return to it; no call comes before it */
	SITE_AFTER_SYSTEM_CALL = 1 << 2,
	SITE_HAS_TABLE = 1 << 3,
	SITE_IS_ENTRY = 1 << 4, /* it starts a function, or the code before it takes its address */
	SITE_STARTS_THREAD = 1 << 5,	/* a root if the system call's result is 0 */
	SITE_HAS_FRAME_RECORD = 1 << 6, /* the code before it sets a frame pointer */
	SITE_RETURNS_BY_LINK = 1 << 7,	/* the return address is in the link register */
	/*
	 * Analysis is put off until a second opinion is needed. If there is a rule, it holds only
	 * if the frame pointer points at the frame record that it describes.
	 */
	SITE_IS_PRESUMED = 1 << 8,
	SITE_AFTER_INT3 = 1 << 9, /* the file itself has that byte before it */
	SITE_MAY_CATCH = 1 << 10, /* it is inside a function that exceptions land in */
};

enum {
	SITE_SLOT_COUNT = 11,
	SLOT_BYTES = 8,
	SLOT_SAME = 0,
	SLOT_LOST = INT8_MIN,
};

/*
 * In compact form, the CFA is the stack pointer or the frame pointer plus `cfa_offset`, and the
 * return address is at the CFA plus `return_offset`. Compilers save registers near that word, so a
 * slot is a register's distance from it, in words. Slot 0 is the frame pointer's; the other
 * callee-saved registers follow in order.
 */
struct site {
	uint64_t key;
	uint32_t object_serial;
	int32_t cfa_offset;
	int16_t return_offset;
	uint16_t form : 3;
	uint16_t flags : 13;
	uint8_t cfa_base;
	int8_t slots[SITE_SLOT_COUNT];
};

/* Whether a compact site's rule can be used in a frame with these two pointers. */
static inline bool site_holds(const struct site *site, uint64_t sp, uint64_t fp)
{
	return !(site->flags & SITE_IS_PRESUMED) || fp + 2ULL * SLOT_BYTES == sp + site->cfa_offset;
}

/* The registers of slots 1 and up, as a bit for each. */
static inline uint32_t site_slot_registers(const struct arch *arch)
{
	return arch->callee_saved & ~(1U << arch->frame_pointer) & ~(1U << arch->stack_pointer);
}

/* Fills all but the key and the serial. `rule` is the result too if the form is SITE_FULL. */
void site_describe(struct site *site, struct rule *rule, const struct arch *arch,
		   struct unwind_tables *tables, struct analysis_scratch *scratch,
		   uint64_t relative_address, unsigned int kind);
/* Gives the site the form of `rule`, and the rule itself if that is compact. */
void site_set_rule(struct site *site, const struct arch *arch, const struct rule *rule);
/* The rule that a compact site stands for. */
void site_expand(const struct site *site, const struct arch *arch, struct rule *rule);
