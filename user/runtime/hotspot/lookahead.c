#include "runtime/hotspot/lookahead.h"

#include "analysis/instruction.h"

struct operands {
	uint64_t values[OPERAND_COUNT + 1];
	uint64_t known;
};

bool lookahead_read(struct lookahead *ahead, uint64_t runtime_address, uint64_t *value)
{
	for (size_t i = ahead->store_count; i-- > 0;)
		if (ahead->stores[i].address == runtime_address) {
			*value = ahead->stores[i].value;
			return ahead->stores[i].is_known;
		}
	return machine_read(ahead->machine, runtime_address, sizeof(*value), value);
}

static void apply(struct lookahead *ahead, struct operands *operands, const struct effect *effect)
{
	const uint64_t *values = operands->values;
	uint64_t index = values[effect->index] << effect->shift % 64;
	uint64_t sum = values[effect->base] + effect->offset +
		       (effect->kind == EFFECT_SUBTRACT ? -index : index);
	bool is_known = operands->known >> effect->base & operands->known >> effect->index & 1;
	bool is_word = effect->size_bytes == 8;

	if (effect->kind == EFFECT_STORE && is_known &&
	    ahead->store_count < ARRAY_SIZE(ahead->stores))
		ahead->stores[ahead->store_count++] =
			(typeof(*ahead->stores)){ sum, values[effect->operand],
						  is_word &&
							  operands->known >> effect->operand & 1 };
	if (effect->kind >= EFFECT_STORE || effect->operand == OPERAND_NONE)
		return;
	if (effect->kind == EFFECT_LOAD)
		is_known = is_known && is_word && lookahead_read(ahead, sum, &sum);
	else
		is_known &= effect->kind != EFFECT_INSERT &&
			    (is_word || !effect->size_bytes || effect->index == OPERAND_NONE);
	operands->values[effect->operand] = sum;
	operands->known = (operands->known & ~(1ULL << effect->operand)) |
			  (uint64_t)is_known << effect->operand;
}

static bool sets_frame_pointer(const struct arch *arch, const struct effect *effect)
{
	return effect->kind == EFFECT_ADD && effect->operand == arch->frame_pointer &&
	       (effect->base == arch->stack_pointer || effect->index == arch->stack_pointer);
}

static enum lookahead_end execute(struct lookahead *ahead, struct operands *operands,
				  const struct instruction *instruction)
{
	uint8_t target = instruction->target_operand;
	bool is_framed = false;

	for (size_t i = 0; i < instruction->effect_count; i++) {
		apply(ahead, operands, &instruction->effects[i]);
		is_framed |= sets_frame_pointer(ahead->machine->arch, &instruction->effects[i]);
	}
	operands->known &= ~(uint64_t)instruction->clobbered;
	if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_RETURN)
		return is_framed ? AHEAD_FRAMED : AHEAD_UNKNOWN;
	ahead->registers.pc = operands->values[target];
	if (target == OPERAND_NONE || !(operands->known >> target & 1))
		return AHEAD_JUMPS;
	return instruction->flow == FLOW_RETURN ? AHEAD_RETURNS : AHEAD_LEAVES;
}

enum lookahead_end lookahead_run(struct lookahead *ahead, struct machine *machine,
				 struct bytes code, uint64_t until)
{
	const struct frame_registers *start = &machine->registers;
	struct operands operands = { .known = start->known | 1ULL << OPERAND_NONE };
	enum lookahead_end end = AHEAD_UNKNOWN;
	struct instruction instruction;

	ahead->machine = machine;
	ahead->store_count = 0;
	memcpy(operands.values, start->value, sizeof(start->value));
	for (size_t at = 0; at < code.size && !end; at += instruction.size_bytes) {
		instruction_decode(machine->arch->instructions, code.data + at, code.size - at,
				   start->pc + at, &instruction);
		if (!until && (instruction.flow == FLOW_CALL || instruction.flow > FLOW_RETURN))
			break;
		if (instruction.flow != FLOW_CALL)
			end = execute(ahead, &operands, &instruction);
		if (until)
			end = instruction_end(&instruction) >= until ? AHEAD_ARRIVES
								     : AHEAD_UNKNOWN;
	}
	memcpy(ahead->registers.value, operands.values, sizeof(ahead->registers.value));
	ahead->registers.known = (uint32_t)operands.known;
	return end;
}
