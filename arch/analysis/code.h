/*
 * Reading the code under analysis: its instructions and its blocks.
 *
 * Decoding costs more than all the rest, and nearby addresses lead through the same code, so
 * instructions are kept from one analysis to the next.
 */
#pragma once

#include "analysis/instruction.h"

enum {
	DECODED_LIMIT = 8192,
	BLOCK_LIMIT = 1024,
	FUNCTION_ALIGNMENT_BYTES = 16, /* usual, but not required */
	/* Decoding that starts inside an instruction falls into step within this distance. */
	SYNCHRONIZE_BYTES = 48,
};

struct decoded {
	const struct instruction_set *set;
	uint8_t bytes[INSTRUCTION_LIMIT_BYTES];
	struct instruction instruction;
};

struct code {
	const struct instruction_set *set;
	const struct code_view *view;
	uint32_t fetches_left; /* the bound on all work: at zero, everything reads as a trap */
	uint64_t span_address; /* the view's latest answer */
	const uint8_t *span;
	size_t span_size;
	struct decoded decoded[DECODED_LIMIT];
};

/* Addresses that the instruction before does not surely run into, highest first. */
struct blocks {
	uint64_t starts[BLOCK_LIMIT];
	size_t count;
};

void code_open(struct code *code, const struct instruction_set *set, const struct code_view *view,
	       uint32_t fetch_limit);
/* Valid until the next fetch. */
const struct instruction *code_fetch(struct code *code, uint64_t address);
uint64_t code_skip_padding(struct code *code, uint64_t address);
/* The starts of blocks after `low`, up to and with `high`, which must begin an instruction. */
void code_find_blocks(struct code *code, uint64_t low, uint64_t high, struct blocks *blocks);

/* The call that ends just before `address`, if there is one. */
bool code_call_before(const struct instruction_set *set, const struct code_view *view,
		      uint64_t address, struct instruction *call);
