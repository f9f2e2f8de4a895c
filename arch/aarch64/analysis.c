/*
 * Decodes aarch64 for the analysis, by mask. The forms that build frames are decoded in full; of
 * the others, only which general register they write. Signing a return address is no change to it:
 * the walk strips the signature.
 */
#include "aarch64/analysis.h"

#include <string.h>

#include "analysis/code.h"

static uint32_t field(uint32_t word, unsigned int low, unsigned int count)
{
	return word >> low & ((1U << count) - 1);
}

static int64_t signed_field(uint32_t word, unsigned int low, unsigned int count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

static bool matches(uint32_t word, uint32_t mask, uint32_t bits)
{
	return (word & mask) == bits;
}

/* A register field in which 31 is the stack pointer. */
static uint8_t register_or_sp(uint32_t word, unsigned int low)
{
	return field(word, low, 5);
}

/* A register field in which 31 is the zero register. */
static uint8_t register_or_zero(uint32_t word, unsigned int low)
{
	return field(word, low, 5) == 31 ? OPERAND_NONE : field(word, low, 5);
}

static void clobber(struct instruction *out, uint8_t number)
{
	if (number != OPERAND_NONE)
		out->clobbered |= 1U << number;
}

/* `effect` is an addition or subtraction into a register that `word` may name in 32 bits. */
static void add_arithmetic(struct instruction *out, uint32_t word, struct effect effect)
{
	bool is_64_bit = field(word, 31, 1), sets_flags = field(word, 29, 1);

	if (sets_flags && field(word, 0, 5) == 31) {
		/* cmp sp, xN has the extended form; other forms with a register are not needed. */
		bool is_known = field(word, 30, 1) && !effect.shift &&
				(effect.index == OPERAND_NONE || is_64_bit);

		instruction_add(out,
				(struct effect){ .kind = EFFECT_COMPARE,
						 .operand = is_known ? effect.base : OPERAND_NONE,
						 .base = effect.index,
						 .index = OPERAND_NONE,
						 .offset = -effect.offset });
	} else if (is_64_bit && effect.shift <= 4) {
		instruction_add(out, effect);
	} else {
		clobber(out, effect.operand);
	}
}

static void decode_wide_move(struct instruction *out, uint32_t word)
{
	uint8_t to = register_or_zero(word, 0), shift = 16 * field(word, 21, 2);
	uint64_t number = (uint64_t)field(word, 5, 16) << shift;
	uint64_t width_mask = field(word, 31, 1) ? UINT64_MAX : UINT32_MAX;

	if (field(word, 29, 2) == 3)
		instruction_add(out, (struct effect){ .kind = EFFECT_INSERT,
						      .operand = to,
						      .shift = shift,
						      .offset = field(word, 5, 16) });
	else
		instruction_add_move(
			out, to, OPERAND_NONE,
			(int64_t)((field(word, 30, 1) ? number : ~number) & width_mask));
}

static void decode_immediate_data(struct instruction *out, uint32_t word)
{
	if (matches(word, 0x1f000000, 0x10000000)) { /* adr, adrp */
		uint64_t distance = signed_field(word, 5, 19) * 4 + field(word, 29, 2);
		uint64_t address = field(word, 31, 1)
					   ? (out->address & ~0xfffULL) + (distance << 12)
					   : out->address + distance;

		instruction_add_move(out, register_or_zero(word, 0), OPERAND_NONE,
				     (int64_t)address);
	} else if (matches(word, 0x1f800000, 0x11000000)) { /* add, sub */
		int64_t number = (int64_t)field(word, 10, 12) << (12 * field(word, 22, 1));

		add_arithmetic(out, word,
			       (struct effect){ .kind = EFFECT_ADD,
						.operand = register_or_sp(word, 0),
						.base = register_or_sp(word, 5),
						.index = OPERAND_NONE,
						.offset = field(word, 30, 1) ? -number : number });
	} else if (matches(word, 0x1f800000, 0x12800000)) {
		decode_wide_move(out, word);
	} else if (matches(word, 0x1f000000, 0x12000000) && field(word, 29, 2) != 3) {
		clobber(out, register_or_sp(word, 0)); /* and, orr, eor */
	} else {
		clobber(out, register_or_zero(word, 0));
	}
}

static void decode_register_data(struct instruction *out, uint32_t word)
{
	struct effect effect = { .kind = field(word, 30, 1) ? EFFECT_SUBTRACT : EFFECT_ADD,
				 .operand = register_or_zero(word, 0),
				 .base = register_or_zero(word, 5),
				 .index = register_or_zero(word, 16),
				 .shift = field(word, 10, 6),
				 .size_bytes = 8 };

	if (matches(word, 0xffe0ffe0, 0xaa0003e0)) { /* mov */
		instruction_add_move(out, effect.operand, effect.index, 0);
	} else if (matches(word, 0x1fe00000, 0x0b000000)) { /* add, sub: shifted left */
		add_arithmetic(out, word, effect);
	} else if (matches(word, 0x1fe00000, 0x0b200000)) { /* add, sub: extended */
		effect.operand = register_or_sp(word, 0);
		effect.base = register_or_sp(word, 5);
		effect.shift = field(word, 10, 3);
		effect.size_bytes = 1U << field(word, 13, 2);
		effect.is_signed = field(word, 15, 1);
		add_arithmetic(out, word, effect);
	} else if (matches(word, 0x1fe00000, 0x1a400000)) { /* ccmp, ccmn */
		instruction_add(out, (struct effect){ .kind = EFFECT_COMPARE,
						      .operand = OPERAND_NONE,
						      .base = OPERAND_NONE,
						      .index = OPERAND_NONE });
	} else if (!matches(word, 0xffff0000, 0xdac10000)) { /* all but pac*, aut*, xpac* */
		clobber(out, effect.operand);
	}
}

/* Adds the access to one register, whose number is in the field at `low`. */
static void add_access(struct instruction *out, uint32_t word, unsigned int low,
		       struct effect effect)
{
	bool is_vector = field(word, 26, 1);

	effect.operand = is_vector ? OPERAND_NONE : register_or_zero(word, low);
	if (effect.operand != OPERAND_NONE || effect.kind == EFFECT_STORE)
		instruction_add(out, effect);
}

static void decode_pair(struct instruction *out, uint32_t word)
{
	uint32_t opc = field(word, 30, 2), mode = field(word, 23, 2);
	uint8_t base = register_or_sp(word, 5);
	uint8_t size_bytes = field(word, 26, 1) ? 4U << opc : 4U << (opc >> 1);
	int64_t offset = signed_field(word, 15, 7) * size_bytes;
	struct effect effect = { .kind = field(word, 22, 1) ? EFFECT_LOAD : EFFECT_STORE,
				 .base = OPERAND_TEMPORARY,
				 .index = OPERAND_NONE,
				 .size_bytes = size_bytes };

	instruction_add_move(out, OPERAND_TEMPORARY, base, mode == 1 ? 0 : offset);
	add_access(out, word, 0, effect);
	effect.offset = size_bytes;
	add_access(out, word, 10, effect);
	if (mode & 1)
		instruction_add_move(out, base, base, offset);
}

static void decode_single(struct instruction *out, uint32_t word)
{
	uint32_t opc = field(word, 22, 2), mode = field(word, 10, 2);
	bool is_vector = field(word, 26, 1);
	uint8_t scale = field(word, 30, 2) + (is_vector && opc >= 2 ? 4 : 0);
	bool is_load = is_vector ? opc & 1 : opc;
	bool writes_back = !field(word, 24, 1) && !field(word, 21, 1) && (mode & 1);
	struct effect effect = { .kind = is_load ? EFFECT_LOAD : EFFECT_STORE,
				 .base = register_or_sp(word, 5),
				 .index = OPERAND_NONE,
				 .size_bytes = 1U << scale,
				 .is_signed = opc >= 2 };

	if (field(word, 24, 1)) {
		effect.offset = (int64_t)field(word, 10, 12) << scale;
	} else if (!field(word, 21, 1)) {
		effect.offset = mode == 1 ? 0 : signed_field(word, 12, 9);
	} else if (mode == 2) {
		effect.index = register_or_zero(word, 16);
		effect.shift = field(word, 12, 1) * scale;
	} else { /* atomics, and loads that authenticate */
		clobber(out, register_or_zero(word, 0));
		if (mode == 3)
			clobber(out, effect.base);
		return;
	}
	if (is_vector || scale != 3 || opc != 2) /* not a prefetch */
		add_access(out, word, 0, effect);
	if (writes_back)
		instruction_add_move(out, effect.base, effect.base, signed_field(word, 12, 9));
}

/* ld1 to ld4 and st1 to st4 that advance their base, as assembly does to save vector registers. */
static void decode_structure(struct instruction *out, uint32_t word)
{
	static const uint8_t register_counts[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	uint8_t base = register_or_sp(word, 5), step = register_or_zero(word, 16);

	if (step != OPERAND_NONE)
		instruction_add(out, (struct effect){ .kind = EFFECT_ADD,
						      .operand = base,
						      .base = base,
						      .index = step,
						      .size_bytes = 8 });
	else if (field(word, 24, 1)) /* single lanes */
		clobber(out, base);
	else
		instruction_add_move(out, base, base,
				     register_counts[field(word, 12, 4)] *
					     (8 << field(word, 30, 1)));
}

static void decode_exclusive(struct instruction *out, uint32_t word)
{
	bool is_pair = field(word, 21, 1) && !field(word, 23, 1);
	bool is_swap = field(word, 21, 1) && (field(word, 23, 1) || !field(word, 31, 1));

	/* The status of a store, or what a compare-and-swap found; else this field is 31. */
	clobber(out, register_or_zero(word, 16));
	if (is_swap && is_pair)
		clobber(out, register_or_zero(word | 1U << 16, 16));
	if (is_swap || !field(word, 22, 1))
		return;
	clobber(out, register_or_zero(word, 0));
	clobber(out, register_or_zero(word, 10));
}

static void decode_memory(struct instruction *out, uint32_t word)
{
	if (matches(word, 0x38000000, 0x28000000))
		decode_pair(out, word);
	else if (matches(word, 0x38000000, 0x38000000))
		decode_single(out, word);
	else if (matches(word, 0xbe800000, 0x0c800000))
		decode_structure(out, word);
	else if (matches(word, 0x3f000000, 0x08000000))
		decode_exclusive(out, word);
	else if ((matches(word, 0x3f000000, 0x18000000) && field(word, 30, 2) != 3) || /* literal */
		 (matches(word, 0x3f000000, 0x19000000) && field(word, 22, 2))) /* ldapur, tags */
		clobber(out, register_or_zero(word, 0));
}

/* Floating-point and vector instructions, a few of which write a general register. */
static void decode_vector(struct instruction *out, uint32_t word)
{
	bool converts = matches(word, 0x5f20fc00, 0x1e200000) || /* integer */
			matches(word, 0x5f200000, 0x1e000000);	 /* fixed point */
	uint32_t opcode = field(word, 16, 3);

	if ((converts && opcode != 2 && opcode != 3 && opcode != 7) ||
	    matches(word, 0xbfe0ec00, 0x0e002c00)) /* smov, umov */
		clobber(out, register_or_zero(word, 0));
}

/* The same for SVE, whose lengths are not known here. */
static void decode_scalable(struct instruction *out, uint32_t word)
{
	if (matches(word, 0xffa0f000, 0x04205000)) /* addvl, addpl */
		clobber(out, register_or_sp(word, 0));
	else if (matches(word, 0xfffff000, 0x04bf5000) || /* rdvl */
		 matches(word, 0xff20e000, 0x0420e000) || /* cnt*, inc*, dec* */
		 matches(word, 0xff3fc000, 0x25208000) || /* cntp */
		 matches(word, 0xff38f800, 0x25288800) || /* incp, decp */
		 matches(word, 0xff2ee000, 0x0520a000))	  /* lasta, lastb, clasta, clastb */
		clobber(out, register_or_zero(word, 0));
}

static enum flow decode_register_branch(struct instruction *out, uint32_t word)
{
	static const uint8_t flows[8] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP,
					  FLOW_TRAP, FLOW_TRAP, FLOW_TRAP,   FLOW_TRAP };
	enum flow flow = flows[field(word, 21, 3)];

	/* retaa and retab name no register. */
	out->target_operand =
		flow == FLOW_RETURN && field(word, 11, 1) ? ARM64_LR : register_or_zero(word, 5);
	/* PLT stubs and tail calls leave through the two registers that are kept for linkers. */
	out->is_linked =
		flow == FLOW_JUMP && (out->target_operand == 16 || out->target_operand == 17);
	return out->target_operand == OPERAND_NONE ? FLOW_TRAP : flow;
}

static enum flow decode_control(struct instruction *out, uint32_t word)
{
	static const uint8_t conditions[16] = {
		[0] = CONDITION_EQUAL, [1] = CONDITION_NOT_EQUAL, [2] = CONDITION_NOT_BELOW,
		[3] = CONDITION_BELOW, [8] = CONDITION_ABOVE,	  [9] = CONDITION_NOT_ABOVE,
	};

	if (matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
		out->target = out->address + signed_field(word, 0, 26) * 4;
		return field(word, 31, 1) ? FLOW_CALL : FLOW_JUMP;
	}
	if (matches(word, 0x7c000000, 0x34000000)) { /* cbz, cbnz, tbz, tbnz */
		out->target =
			out->address + signed_field(word, 5, field(word, 25, 1) ? 14 : 19) * 4;
		return FLOW_BRANCH;
	}
	if (matches(word, 0xff000000, 0x54000000)) {
		out->target = out->address + signed_field(word, 5, 19) * 4;
		out->condition = conditions[field(word, 0, 4)];
		return field(word, 1, 3) == 7 ? FLOW_JUMP : FLOW_BRANCH;
	}
	if (matches(word, 0xfe1f0000, 0xd61f0000))
		return decode_register_branch(out, word);
	if (matches(word, 0xffc0001f, 0x5500001f)) { /* retaasppc, retabsppc */
		out->target_operand = ARM64_LR;
		return FLOW_RETURN;
	}
	if (matches(word, 0xffe0001f, 0xd4000001)) { /* svc */
		clobber(out, ARM64_X0);
		return FLOW_SYSTEM_CALL;
	}
	if (!matches(word, 0xffc00000, 0xd5000000))
		return FLOW_TRAP;
	if (field(word, 21, 1)) /* mrs */
		clobber(out, register_or_zero(word, 0));
	return word == 0xd503201f ? FLOW_PADDING : FLOW_NEXT;
}

static void decode(const uint8_t *bytes, size_t size __attribute__((unused)),
		   struct instruction *out)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	out->flow = FLOW_NEXT;
	if (matches(word, 0x1c000000, 0x10000000))
		decode_immediate_data(out, word);
	else if (matches(word, 0x1c000000, 0x14000000))
		out->flow = decode_control(out, word);
	else if (matches(word, 0x0a000000, 0x08000000))
		decode_memory(out, word);
	else if (matches(word, 0x0e000000, 0x0a000000))
		decode_register_data(out, word);
	else if (matches(word, 0x0e000000, 0x0e000000))
		decode_vector(out, word);
	else if (matches(word, 0x1e000000, 0x04000000))
		decode_scalable(out, word);
	else
		out->flow = FLOW_TRAP;
}

const struct instruction_set aarch64_instructions = {
	.arch = &arch_aarch64,
	.link_register = ARM64_LR,
	.alignment_bytes = 4,
	.result_registers = 1U << ARM64_X0 | 1U << 1,
	.system_call_register = 8,
	.final_system_calls = { 93, 94, 139 },
	.decode = decode,
};

bool aarch64_follows_call(const struct code_view *code, uint64_t address)
{
	struct instruction call;

	return code_call_before(&aarch64_instructions, code, address, &call);
}
