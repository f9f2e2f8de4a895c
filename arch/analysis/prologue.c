#include "analysis/prologue.h"

#include <sys/param.h>

#include "analysis/code.h"
#include "base/vec.h"

enum {
	NEAR_BYTES = 4096,
	REACH_BYTES = 65536,
	PROLOGUE_HEAD_BYTES = 4,
	PROLOGUE_LIMIT = 12, /* instructions */
	STACK_ALIGNMENT_BYTES = 16,
	PLACE_COUNT = 32,
	X86_UD2 = 0x0f,
	X86_RET = 0xc3,
};

/* Whether a return and then zeros, as Free Pascal puts between functions, end at `at`. */
static bool has_zeros_before(const uint8_t *code, size_t at)
{
	size_t start = at;

	while (start > 1 && at - start < FUNCTION_ALIGNMENT_BYTES && !code[start - 1])
		start--;
	return start < at && code[start - 1] == X86_RET;
}

static struct instruction instruction_at(const struct arch *arch, const struct code_view *view,
					 uint64_t address)
{
	struct instruction instruction;
	size_t size = 0;
	const uint8_t *bytes = view->bytes_at(view, address, &size);

	instruction_decode(arch->instructions, bytes, bytes ? size : 0, address, &instruction);
	return instruction;
}

/* Whether an instruction starts at `address`, by decoding that starts no lower than `low`. */
static bool starts_instruction(const struct arch *arch, const struct code_view *view, uint64_t low,
			       uint64_t address)
{
	uint64_t at = address - MIN(address - low, SYNCHRONIZE_BYTES);

	while (at < address)
		at += instruction_at(arch, view, at).size_bytes;
	return at == address;
}

/* Linkers fill the gaps between functions with int3. A failed check has one too, before a ud2. */
static bool has_gap(const struct arch *arch, const struct code_view *view, const uint8_t *code,
		    uint64_t address, size_t size)
{
	for (size_t at = FUNCTION_ALIGNMENT_BYTES - address % FUNCTION_ALIGNMENT_BYTES; at <= size;
	     at += FUNCTION_ALIGNMENT_BYTES)
		if ((code[at - 1] == X86_INT3 && code[at] != X86_UD2 &&
		     starts_instruction(arch, view, address, address + at - 1)) ||
		    has_zeros_before(code, at))
			return true;
	return false;
}

struct prologue prologue_before(const struct arch *arch, const struct code_view *view,
				uint64_t address)
{
	size_t size =
		PARTITION_POINT(back, MIN(address, REACH_BYTES) + 1,
				code_view_bytes(view, address - back, back + PROLOGUE_HEAD_BYTES));
	uint64_t low = address - (size - 1);
	const uint8_t *code = size ? code_view_bytes(view, low, size) : NULL;
	const uint8_t *found =
		code ? arch->last_prologue(code, size - 1 + PROLOGUE_HEAD_BYTES) : NULL;

	if (!found)
		return (struct prologue){ 0 };
	low += found - code;
	/* Only x86_64 shows gaps, and only there do the two pointers give a frame's size. */
	return (struct prologue){
		low, address - low <= NEAR_BYTES,
		arch == &arch_x86_64 && !has_gap(arch, view, found, low, address - low),
		address - low < PROLOGUE_HEAD_BYTES && low % FUNCTION_ALIGNMENT_BYTES == 0
	};
}

bool prologues_are_usual(const struct arch *arch, const struct code_view *view, uint64_t start,
			 size_t size)
{
	unsigned int count = 0;

	for (size_t i = 0; i < PLACE_COUNT; i++) {
		struct prologue prologue =
			prologue_before(arch, view, start + size / PLACE_COUNT * i);

		count += prologue.is_near && prologue.is_adjoining;
	}
	return count > PLACE_COUNT / 2;
}

/* By how much the instruction raises the stack pointer. */
static int64_t stack_rise(const struct instruction *instruction, uint8_t sp)
{
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind == EFFECT_ADD && effect->operand == sp && effect->base == sp &&
		    effect->index == OPERAND_NONE && effect->offset == (int32_t)effect->offset)
			return effect->offset;
	}
	return 0;
}

bool prologue_rule(const struct arch *arch, const struct code_view *view, uint64_t prologue,
		   uint64_t address, bool after_call, struct rule *rule)
{
	uint8_t sp = arch->stack_pointer;
	int64_t depth = arch->word_size;
	struct instruction instruction;

	*rule = (struct rule){ .return_address = rule_value_load(RULE_BASE_CFA, -depth) };
	for (uint64_t at = prologue, step = 0; at < address && step < PROLOGUE_LIMIT; step++) {
		instruction = instruction_at(arch, view, at);

		const struct effect *first = instruction.effects;
		int64_t rise = stack_rise(&instruction, sp);

		if (instruction.flow != FLOW_NEXT || rise > 0)
			break;
		depth -= rise;
		at = instruction_end(&instruction);
		if (rise && first->kind != EFFECT_STORE)
			break;
		if (rise && first->operand < REGISTER_LIMIT &&
		    arch->callee_saved >> first->operand & 1 &&
		    rule->registers[first->operand].kind == RULE_SAME)
			rule->registers[first->operand] = rule_value_load(RULE_BASE_CFA, -depth);
	}
	/* Arguments that were pushed for the call are dropped after it. */
	if (after_call) {
		instruction = instruction_at(arch, view, address);
		depth += MAX(0, stack_rise(&instruction, sp));
	}
	rule->cfa = rule_value_sum(sp, depth);
	/* Where code has no frame, the stack is not aligned, so it cannot pass for one that is. */
	return depth == (int32_t)depth &&
	       (depth % STACK_ALIGNMENT_BYTES == 0 ||
		(address == prologue && prologue % FUNCTION_ALIGNMENT_BYTES == 0));
}
