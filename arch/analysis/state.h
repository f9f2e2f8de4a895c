/*
 * The abstract machine. Every value is a symbol plus a constant, and a symbol stands for something
 * that is fixed where the analysis started: a register there, or a word of memory there.
 */
#pragma once

#include "analysis/instruction.h"

enum {
	/* Symbols below this are the registers' values at the start. */
	SYMBOL_ZERO = REGISTER_LIMIT, /* so the value is a number, or an address in the view */
	SYMBOL_LINK,		      /* what a call left in the link register */
	SYMBOL_FIRST_READ,	      /* from here on: things read from memory */
	SYMBOL_FIRST_MOVE = 8128,     /* from here on: stack pointers moved by an unknown amount */
	SYMBOL_FIRST_OPAQUE = 8192,   /* from here on: results that are equal only to themselves */

	SLOT_LIMIT = 40,
};

struct value {
	uint32_t symbol;
	bool is_sum; /* of two unknown things, as an entry of a jump table and its base */
	uint64_t offset;
};

/* What a symbol that was read from memory stands for. */
struct memory_read {
	struct value address;
	/* The rest is for an entry, at an unknown index, of a table at that address. */
	bool is_table_entry;
	bool is_signed;
	uint8_t size_bytes;
	int32_t factor;
};

/* What a symbol for a moved stack pointer stands for: one symbol plus or minus another. */
struct stack_move {
	uint32_t from;
	uint32_t by;
	bool is_down;
};

/* Shared by all the states that stem from one start. */
struct symbols {
	const struct instruction_set *set;
	uint32_t next_read;
	uint32_t next_opaque;
	uint16_t recent_reads[1024]; /* by hash, so that one word gets one symbol */
	struct memory_read reads[SYMBOL_FIRST_MOVE];
	uint32_t move_count;
	struct stack_move moves[SYMBOL_FIRST_OPAQUE - SYMBOL_FIRST_MOVE];
};

/* A word that has been written since the start. */
struct slot {
	struct value address;
	struct value value;
};

struct state {
	struct value operands[OPERAND_COUNT];
	uint32_t across_call; /* scratch registers that were last written before a call */
	uint32_t stored;      /* registers whose values at the start have been put on the stack */
	bool frame_released;  /* the stack pointer last moved up, with no call since */
	uint8_t compared;     /* the operand of the latest comparison, or OPERAND_NONE */
	struct value compared_with;
	uint32_t slot_count;
	struct slot slots[SLOT_LIMIT];
};

static inline bool value_equal(struct value a, struct value b)
{
	return a.symbol == b.symbol && a.offset == b.offset;
}

static inline struct value value_plus(struct value value, int64_t offset)
{
	value.offset += offset;
	return value;
}

static inline uint64_t number_extend(uint64_t number, uint8_t size_bytes, bool is_signed)
{
	unsigned int unused_bits = (64 - 8 * size_bytes) % 64;

	number <<= unused_bits;
	return is_signed ? (uint64_t)((int64_t)number >> unused_bits) : number >> unused_bits;
}

/* Forgets all symbols, and makes `state` the start. */
void state_start(struct state *state, struct symbols *symbols, const struct instruction_set *set);
void state_copy(struct state *to, const struct state *from);
/* Applies an instruction's effects, but not what a call or system call does. */
void state_execute(struct state *state, struct symbols *symbols,
		   const struct instruction *instruction);
/* Applies a call that has returned, having changed the `clobbered` registers. */
void state_return_from_call(struct state *state, struct symbols *symbols, uint32_t clobbered);
struct value state_load(const struct state *state, struct symbols *symbols, struct value address);
const struct slot *state_slot_at(const struct state *state, struct value address);

struct value symbols_opaque(struct symbols *symbols);
/* The word that was at `address` at the start. */
struct value symbols_word_at(struct symbols *symbols, struct value address);
/* NULL if the value does not come from memory. */
const struct memory_read *symbols_read_of(const struct symbols *symbols, struct value value);
/* NULL if the value is no moved stack pointer. */
const struct stack_move *symbols_move_of(const struct symbols *symbols, struct value value);
