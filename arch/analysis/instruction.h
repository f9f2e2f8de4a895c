/*
 * An instruction as the analysis sees it: where control goes, and what happens to the general
 * registers and to memory. Each architecture decodes into this form, and the rest is shared.
 */
#pragma once

#include "arch.h"

enum {
	OPERAND_TEMPORARY = REGISTER_LIMIT, /* carries a value between one instruction's effects */
	OPERAND_COUNT,
	OPERAND_NONE = OPERAND_COUNT, /* reads as zero; what is written to it is dropped */

	INSTRUCTION_LIMIT_BYTES = 15,
	EFFECT_LIMIT = 4,
};

/* The "sum" of an effect is base + (index << shift) + offset. */
enum effect_kind {
	EFFECT_ADD,	 /* operand = the sum, with the index first extended from `size_bytes` */
	EFFECT_SUBTRACT, /* the same, with the index negated */
	EFFECT_INSERT,	 /* the 16 bits of the operand at `shift` become `offset` */
	EFFECT_LOAD,	 /* operand = the `size_bytes` at the sum */
	EFFECT_STORE,	 /* the `size_bytes` at the sum = operand */
	EFFECT_COMPARE,	 /* the next branch tests the operand against the sum */
};

struct effect {
	uint8_t kind;
	uint8_t operand;
	uint8_t base;
	uint8_t index;
	uint8_t shift;
	uint8_t size_bytes;
	bool is_signed;
	int64_t offset;
};

enum flow {
	FLOW_NEXT,
	FLOW_PADDING, /* does nothing; may fill the gap between two functions */
	FLOW_BRANCH,  /* to the target, or on */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_SYSTEM_CALL,
	FLOW_TRAP, /* also bytes that are no instruction */
};

/* When a branch is taken. The order is that of unsigned numbers. */
enum condition {
	CONDITION_OTHER,
	CONDITION_EQUAL,
	CONDITION_NOT_EQUAL,
	CONDITION_ABOVE,
	CONDITION_NOT_ABOVE,
	CONDITION_BELOW,
	CONDITION_NOT_BELOW,
};

struct instruction {
	uint64_t address;
	uint64_t target;
	uint32_t clobbered; /* registers that get untracked values, after the effects */
	uint8_t size_bytes;
	uint8_t flow;
	uint8_t condition;
	uint8_t target_operand; /* OPERAND_NONE if control goes to `target` */
	bool is_linked;		/* it has the form of a transfer to another file */
	uint8_t effect_count;
	struct effect effects[EFFECT_LIMIT];
};

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->size_bytes;
}

static inline void instruction_add(struct instruction *instruction, struct effect effect)
{
	instruction->effects[instruction->effect_count++] = effect;
}

/* to = from + offset */
static inline void instruction_add_move(struct instruction *instruction, uint8_t to, uint8_t from,
					int64_t offset)
{
	instruction_add(instruction, (struct effect){ .kind = EFFECT_ADD,
						      .operand = to,
						      .base = from,
						      .index = OPERAND_NONE,
						      .offset = offset });
}

struct instruction_set {
	const struct arch *arch;
	uint8_t link_register; /* OPERAND_NONE if a call pushes its return address */
	uint8_t alignment_bytes;
	uint32_t result_registers;
	uint8_t system_call_register;
	uint16_t final_system_calls[3]; /* exit, exit_group and rt_sigreturn do not come back */

	/* `instruction` arrives as a trap of the smallest size, with its address and no effects. */
	void (*decode)(const uint8_t *bytes, size_t size, struct instruction *instruction);
};

/* Bytes that are no instruction come out as a trap. */
static inline void instruction_decode(const struct instruction_set *set, const uint8_t *bytes,
				      size_t size, uint64_t address,
				      struct instruction *instruction)
{
	*instruction = (struct instruction){ .address = address,
					     .size_bytes = set->alignment_bytes,
					     .flow = FLOW_TRAP,
					     .target_operand = OPERAND_NONE };
	if (size >= set->alignment_bytes && !(address & (set->alignment_bytes - 1U)))
		set->decode(bytes, size, instruction);
}
