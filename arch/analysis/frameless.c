#include "analysis/frameless.h"

enum {
	STEP_LIMIT = 16
};

/* Both registers are followed as distances from the stack pointer at the start. */
struct scan {
	const struct instruction_set *set;
	int64_t stack_pointer, frame_pointer;
	bool has_frame_pointer, has_branched;
	const uint8_t *code;
	size_t size, offset, step;
};

/* The register that an effect copies, plus its offset; or OPERAND_NONE. */
static uint8_t moved_from(const struct effect *effect)
{
	if (effect->kind != EFFECT_ADD)
		return OPERAND_NONE;
	if (effect->index == OPERAND_NONE)
		return effect->base;
	return effect->base == OPERAND_NONE && !effect->shift ? effect->index : OPERAND_NONE;
}

/* False if a register that matters gets a value that cannot be followed. */
static bool execute(struct scan *scan, const struct instruction *instruction)
{
	uint8_t sp = scan->set->arch->stack_pointer, fp = scan->set->arch->frame_pointer;
	uint64_t watched = 1ULL << sp | 1ULL << fp;

	if (scan->set->link_register != OPERAND_NONE)
		watched |= 1ULL << scan->set->link_register;
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		uint8_t from = moved_from(effect);

		if (effect->kind == EFFECT_STORE || effect->kind == EFFECT_COMPARE ||
		    !(watched >> effect->operand & 1))
			continue;
		if (effect->operand == sp && from == sp) {
			scan->stack_pointer += effect->offset;
		} else if (effect->operand == fp && from == sp) {
			scan->frame_pointer = scan->stack_pointer + effect->offset;
			scan->has_frame_pointer = true;
		} else if (effect->operand == fp && from == fp && scan->has_frame_pointer) {
			scan->frame_pointer += effect->offset;
		} else {
			return false;
		}
	}
	return !(instruction->clobbered & watched);
}

/* A return that also pops arguments is a trap to the analysis of compiled code. */
static bool is_return(const struct instruction *instruction)
{
	return instruction->flow == FLOW_RETURN ||
	       (instruction->flow == FLOW_TRAP && instruction->target_operand == OPERAND_TEMPORARY);
}

/*
 * Falls through every branch. The first is then also taken, as a check on entry may lie on either
 * side of one: Node 18's V8 skips over a jump.
 */
static bool is_frameless(struct scan *scan, int64_t *return_offset)
{
	struct scan other = { .step = STEP_LIMIT };

	for (; scan->step < STEP_LIMIT && scan->offset < scan->size; scan->step++) {
		struct instruction instruction;
		bool had_frame_pointer = scan->has_frame_pointer;

		instruction_decode(scan->set, scan->code + scan->offset, scan->size - scan->offset,
				   scan->offset, &instruction);
		if (is_return(&instruction) && !had_frame_pointer) {
			*return_offset = scan->stack_pointer;
			return *return_offset >= 0;
		}
		/* HotSpot takes two instructions to set the frame pointer. */
		if (instruction.flow > FLOW_BRANCH || !execute(scan, &instruction) ||
		    had_frame_pointer)
			break;
		scan->offset = instruction_end(&instruction);
		if (instruction.flow == FLOW_BRANCH && !scan->has_branched) {
			scan->has_branched = true;
			other = *scan;
			other.offset = instruction.target;
		}
	}
	if (!scan->has_frame_pointer)
		return other.set && is_frameless(&other, return_offset);
	*return_offset = scan->frame_pointer + scan->set->arch->word_size;
	return scan->set->link_register != OPERAND_NONE || *return_offset >= 0;
}

bool analysis_is_frameless(const struct instruction_set *set, const uint8_t *code, size_t size,
			   bool pointers_are_equal, struct frameless *found)
{
	struct scan scan = { set, .code = code, .size = size };
	struct scan half_set = { set, .has_frame_pointer = true, .code = code, .size = size };

	/* Between HotSpot's two instructions, the next moves the register up to its record. */
	found->has_saved_frame_pointer = pointers_are_equal && set->link_register == OPERAND_NONE &&
					 is_frameless(&half_set, &found->return_offset) &&
					 half_set.frame_pointer > 0;
	return found->has_saved_frame_pointer || is_frameless(&scan, &found->return_offset);
}
