/* Decodes x86_64 for the analysis. Zydis names every register written, so no form is missed. */
#include "x86_64/analysis.h"

#include <Zydis/Zydis.h>
#include <sys/param.h>

#include "analysis/code.h"

struct decoding {
	ZydisDecodedInstruction zydis;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct instruction *out;
};

/* The general register that holds `name`, or OPERAND_NONE. */
static uint8_t register_number(ZydisRegister name)
{
	static const uint8_t numbers[] = {
		X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
		X86_R8,	 X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
	};

	if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15)
		return OPERAND_NONE;
	name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return numbers[name - ZYDIS_REGISTER_RAX];
}

/* The operand's general register, if it has at least `bits` bits. */
static uint8_t register_of(const ZydisDecodedOperand *operand, unsigned int bits)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || operand->size < bits)
		return OPERAND_NONE;
	return register_number(operand->reg.value);
}

/* False unless the operand is memory at a plain 64-bit address. */
static bool add_access(struct decoding *d, enum effect_kind kind, uint8_t operand,
		       const ZydisDecodedOperand *memory)
{
	if (memory->type != ZYDIS_OPERAND_TYPE_MEMORY || d->zydis.address_width != 64 ||
	    memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB || memory->mem.segment == ZYDIS_REGISTER_FS ||
	    memory->mem.segment == ZYDIS_REGISTER_GS)
		return false;

	uint64_t offset = memory->mem.disp.value;

	if (memory->mem.base == ZYDIS_REGISTER_RIP)
		offset += instruction_end(d->out);
	instruction_add(d->out, (struct effect){
					.kind = kind,
					.operand = operand,
					.base = register_number(memory->mem.base),
					.index = register_number(memory->mem.index),
					.shift = __builtin_ctz(memory->mem.scale ?: 1),
					.size_bytes = MIN(memory->size / 8, UINT8_MAX),
					.is_signed = d->zydis.mnemonic == ZYDIS_MNEMONIC_MOVSX ||
						     d->zydis.mnemonic == ZYDIS_MNEMONIC_MOVSXD,
					.offset = (int64_t)offset,
				});
	return true;
}

/* to = base +- the low `size_bytes` of index */
static void add_sum(struct instruction *out, enum effect_kind kind, uint8_t to, uint8_t base,
		    uint8_t index, uint8_t size_bytes)
{
	instruction_add(out, (struct effect){ .kind = kind,
					      .operand = to,
					      .base = base,
					      .index = index,
					      .size_bytes = size_bytes,
					      .is_signed = true });
}

static void add_stack_access(struct instruction *out, enum effect_kind kind, uint8_t operand,
			     int64_t offset)
{
	instruction_add(out, (struct effect){ .kind = kind,
					      .operand = operand,
					      .base = X86_RSP,
					      .index = OPERAND_NONE,
					      .size_bytes = 8,
					      .offset = offset });
}

static void add_push(struct instruction *out, uint8_t from)
{
	add_stack_access(out, EFFECT_STORE, from, -8);
	instruction_add_move(out, X86_RSP, X86_RSP, -8);
}

static void add_pop(struct instruction *out, uint8_t to)
{
	add_stack_access(out, EFFECT_LOAD, to, 0);
	if (to != X86_RSP)
		instruction_add_move(out, X86_RSP, X86_RSP, 8);
}

/* The operand that holds the value of `source`, loading it if need be; OPERAND_NONE if unknown. */
static uint8_t fetch(struct decoding *d, const ZydisDecodedOperand *source)
{
	if (source->size == 64 && add_access(d, EFFECT_LOAD, OPERAND_TEMPORARY, source))
		return OPERAND_TEMPORARY;
	return register_of(source, 64);
}

static bool decode_move(struct decoding *d)
{
	const ZydisDecodedOperand *target = &d->operands[0], *source = &d->operands[1];
	uint8_t to = register_of(target, 32), from = register_of(source, 32);

	if (to == OPERAND_NONE)
		return target->size == 64 && add_access(d, EFFECT_STORE, from, target);
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		instruction_add_move(d->out, to, OPERAND_NONE,
				     target->size == 64 ? source->imm.value.s
							: (uint32_t)source->imm.value.u);
	else if (from != OPERAND_NONE && target->size == 64)
		add_sum(d->out, EFFECT_ADD, to, OPERAND_NONE, from, source->size / 8);
	else
		return add_access(d, EFFECT_LOAD, to, source);
	return true;
}

static bool decode_sum(struct decoding *d, enum effect_kind kind)
{
	const ZydisDecodedOperand *source = &d->operands[1];
	uint8_t to = register_of(&d->operands[0], 64);

	if (to == OPERAND_NONE)
		return false;
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		instruction_add_move(d->out, to, to,
				     kind == EFFECT_ADD ? source->imm.value.s
							: -source->imm.value.s);
		return true;
	}

	uint8_t from = fetch(d, source);

	if (from != OPERAND_NONE)
		add_sum(d->out, kind, to, to, from, 8);
	return from != OPERAND_NONE;
}

static bool decode_exchange(struct decoding *d)
{
	uint8_t a = register_of(&d->operands[0], 64), b = register_of(&d->operands[1], 64);

	if (a == OPERAND_NONE || b == OPERAND_NONE)
		return false;
	instruction_add_move(d->out, OPERAND_TEMPORARY, a, 0);
	instruction_add_move(d->out, a, b, 0);
	instruction_add_move(d->out, b, OPERAND_TEMPORARY, 0);
	return true;
}

static void decode_compare(struct decoding *d)
{
	const ZydisDecodedOperand *right = &d->operands[1];
	struct effect effect = { .kind = EFFECT_COMPARE,
				 .operand = register_of(&d->operands[0], 8),
				 .base = register_of(right, 64),
				 .index = OPERAND_NONE };

	if (right->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		effect.offset = right->imm.value.s;
		if (effect.operand == OPERAND_NONE)
			effect.operand = OPERAND_TEMPORARY;
	} else if (effect.base == OPERAND_NONE) {
		effect.operand = OPERAND_NONE;
	}
	instruction_add(d->out, effect);
}

static bool decode_stack(struct decoding *d)
{
	if (d->zydis.operand_width != 64)
		return false;
	switch (d->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		add_push(d->out, fetch(d, &d->operands[0]));
		break;
	case ZYDIS_MNEMONIC_PUSHFQ:
		add_push(d->out, OPERAND_NONE);
		break;
	case ZYDIS_MNEMONIC_POP:
		add_pop(d->out, register_of(&d->operands[0], 64));
		break;
	case ZYDIS_MNEMONIC_POPFQ:
		add_pop(d->out, OPERAND_NONE);
		break;
	default:
		instruction_add_move(d->out, X86_RSP, X86_RBP, 0);
		add_pop(d->out, X86_RBP);
	}
	return true;
}

/* False for an instruction of which only the places that it writes matter. */
static bool decode_data(struct decoding *d)
{
	uint8_t first = register_of(&d->operands[0], 64);

	switch (d->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
		return decode_move(d);
	case ZYDIS_MNEMONIC_LEA:
		d->operands[1].size = 64;
		return first != OPERAND_NONE && add_access(d, EFFECT_ADD, first, &d->operands[1]);
	case ZYDIS_MNEMONIC_ADD:
		return decode_sum(d, EFFECT_ADD);
	case ZYDIS_MNEMONIC_SUB:
		return decode_sum(d, EFFECT_SUBTRACT);
	case ZYDIS_MNEMONIC_CDQE:
		add_sum(d->out, EFFECT_ADD, X86_RAX, OPERAND_NONE, X86_RAX, 4);
		return true;
	case ZYDIS_MNEMONIC_XCHG:
		return decode_exchange(d);
	case ZYDIS_MNEMONIC_CMP:
		decode_compare(d);
		return true;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
	case ZYDIS_MNEMONIC_LEAVE:
		return decode_stack(d);
	default:
		return false;
	}
}

static void decode_writes(struct decoding *d)
{
	for (unsigned int i = 0; i < d->zydis.operand_count; i++) {
		const ZydisDecodedOperand *operand = &d->operands[i];
		uint8_t number = register_of(operand, 0);

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (number != OPERAND_NONE)
			d->out->clobbered |= 1U << number;
		else if (i == 0)
			add_access(d, EFFECT_STORE, OPERAND_NONE, operand);
	}
}

static enum condition condition_of(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_JZ:
		return CONDITION_EQUAL;
	case ZYDIS_MNEMONIC_JNZ:
		return CONDITION_NOT_EQUAL;
	case ZYDIS_MNEMONIC_JNBE:
		return CONDITION_ABOVE;
	case ZYDIS_MNEMONIC_JBE:
		return CONDITION_NOT_ABOVE;
	case ZYDIS_MNEMONIC_JB:
		return CONDITION_BELOW;
	case ZYDIS_MNEMONIC_JNB:
		return CONDITION_NOT_BELOW;
	default:
		return CONDITION_OTHER;
	}
}

static enum flow decode_transfer(struct decoding *d, enum flow flow)
{
	const ZydisDecodedOperand *target = &d->operands[0];
	struct instruction *out = d->out;

	if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->target = instruction_end(out) + target->imm.value.u;
		out->condition = condition_of(d->zydis.mnemonic);
		return flow;
	}
	out->is_linked =
		target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RIP;
	out->target_operand = fetch(d, target);
	if (out->target_operand != OPERAND_NONE)
		return flow;
	out->target_operand = OPERAND_TEMPORARY;
	return flow == FLOW_CALL ? flow : FLOW_TRAP;
}

static enum flow decode_flow(struct decoding *d)
{
	if (d->zydis.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    (d->zydis.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED))
		return FLOW_TRAP;
	switch (d->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return FLOW_PADDING;
	case ZYDIS_MNEMONIC_JMP:
		return decode_transfer(d, FLOW_JUMP);
	case ZYDIS_MNEMONIC_CALL:
		return decode_transfer(d, FLOW_CALL);
	case ZYDIS_MNEMONIC_RET:
		add_pop(d->out, OPERAND_TEMPORARY);
		d->out->target_operand = OPERAND_TEMPORARY;
		return d->zydis.operand_count_visible ? FLOW_TRAP : FLOW_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
		d->out->clobbered = 1U << X86_RAX | 1U << X86_RCX | 1U << X86_R11;
		return FLOW_SYSTEM_CALL;
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		break;
	}
	if (d->zydis.meta.category == ZYDIS_CATEGORY_COND_BR && d->zydis.raw.imm[0].is_relative)
		return decode_transfer(d, FLOW_BRANCH);
	if (!decode_data(d))
		decode_writes(d);
	return FLOW_NEXT;
}

static void decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	ZydisDecoder decoder;
	struct decoding d;

	/* Linkers fill gaps with zeros, which would read as an addition. */
	if (size >= 2 && !bytes[0] && !bytes[1])
		return;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &d.zydis, d.operands)))
		return;
	d.out = instruction;
	instruction->size_bytes = d.zydis.length;
	instruction->flow = decode_flow(&d);
}

const struct instruction_set x86_64_instructions = {
	.arch = &arch_x86_64,
	.link_register = OPERAND_NONE,
	.alignment_bytes = 1,
	.result_registers = 1U << X86_RAX | 1U << X86_RDX,
	.system_call_register = X86_RAX,
	.final_system_calls = { 60, 231, 15 },
	.decode = decode,
};

bool x86_64_follows_call(const struct code_view *code, uint64_t address)
{
	struct instruction call;

	return code_call_before(&x86_64_instructions, code, address, &call);
}
