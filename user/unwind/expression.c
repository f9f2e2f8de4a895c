#include "unwind/expression.h"

#include <dwarf.h>

enum {
	DEPTH_LIMIT = 32,
	STEP_LIMIT = 256,
	ARM64_VECTOR_GRANULES = 46, /* a register only to DWARF */
};

/* A malformed expression fails `code`; a missing register or stack word sets `is_starved` too. */
struct evaluation {
	struct machine *machine;
	struct reader code;
	bool is_starved;
	size_t depth;
	uint64_t stack[DEPTH_LIMIT];
};

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth == DEPTH_LIMIT)
		reader_fail(&state->code);
	else
		state->stack[state->depth++] = value;
}

static uint64_t peek(struct evaluation *state, size_t index)
{
	if (index < state->depth)
		return state->stack[state->depth - 1 - index];
	reader_fail(&state->code);
	return 0;
}

static uint64_t pop(struct evaluation *state)
{
	uint64_t value = peek(state, 0);

	state->depth -= state->depth > 0;
	return value;
}

static void starve(struct evaluation *state)
{
	state->is_starved = !state->code.failed;
	reader_fail(&state->code);
}

static void push_register(struct evaluation *state, uint64_t number)
{
	int64_t offset = reader_sleb128(&state->code);
	uint64_t value = state->machine->registers.pc;

	if (number == ARM64_VECTOR_GRANULES && state->machine->input->vector_granules)
		value = state->machine->input->vector_granules;
	else if (number != state->machine->arch->pc_dwarf_number &&
		 !machine_register(state->machine, number, &value))
		starve(state);
	push(state, value + offset);
}

static void dereference(struct evaluation *state, size_t size)
{
	uint64_t value = pop(state);

	if (!size || size > sizeof(value))
		reader_fail(&state->code);
	else if (!machine_read(state->machine, value, size, &value))
		starve(state);
	push(state, value);
}

static void jump(struct evaluation *state, bool is_taken)
{
	int16_t distance = (int16_t)reader_u16(&state->code);

	if (is_taken && !state->code.failed)
		state->code = reader_at(state->code.bytes, state->code.offset + distance);
}

/* Moves the top entry `count` places down. */
static void sink(struct evaluation *state, size_t count)
{
	uint64_t top = peek(state, 0);

	peek(state, count);
	if (state->code.failed)
		return;
	uint64_t *bottom = &state->stack[state->depth - 1 - count];

	memmove(bottom + 1, bottom, count * sizeof(*bottom));
	*bottom = top;
}

static uint64_t magnitude(uint64_t value)
{
	return (int64_t)value < 0 ? -value : value;
}

static bool combine(uint8_t opcode, uint64_t a, uint64_t b, uint64_t *result)
{
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;

	/* clang-format off */
	switch (opcode) {
	case DW_OP_plus:  *result = a + b; return true;
	case DW_OP_minus: *result = a - b; return true;
	case DW_OP_mul:   *result = a * b; return true;
	case DW_OP_and:   *result = a & b; return true;
	case DW_OP_or:    *result = a | b; return true;
	case DW_OP_xor:   *result = a ^ b; return true;
	case DW_OP_shl:   *result = b < 64 ? a << b : 0; return true;
	case DW_OP_shr:   *result = b < 64 ? a >> b : 0; return true;
	case DW_OP_shra:  *result = signed_a >> (b < 64 ? b : 63); return true;
	case DW_OP_eq:    *result = a == b; return true;
	case DW_OP_ne:    *result = a != b; return true;
	case DW_OP_lt:    *result = signed_a < signed_b; return true;
	case DW_OP_le:    *result = signed_a <= signed_b; return true;
	case DW_OP_gt:    *result = signed_a > signed_b; return true;
	case DW_OP_ge:    *result = signed_a >= signed_b; return true;
	case DW_OP_mod:   *result = b ? a % b : 0; return b;
	case DW_OP_div:   *result = !b || signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b); return b;
	default:          return false;
	}
	/* clang-format on */
}

static void run_binary(struct evaluation *state, uint8_t opcode)
{
	uint64_t right = pop(state), left = pop(state), result = 0;

	if (!combine(opcode, left, right, &result))
		reader_fail(&state->code);
	push(state, result);
}

static void run_operation(struct evaluation *state, uint8_t opcode)
{
	struct reader *code = &state->code;

	/* clang-format off */
	switch (opcode) {
	case DW_OP_nop:                      break;
	case DW_OP_lit0 ... DW_OP_lit31:     push(state, opcode - DW_OP_lit0); break;
	case DW_OP_const1u:                  push(state, reader_u8(code)); break;
	case DW_OP_const1s:                  push(state, (int8_t)reader_u8(code)); break;
	case DW_OP_const2u:                  push(state, reader_u16(code)); break;
	case DW_OP_const2s:                  push(state, (int16_t)reader_u16(code)); break;
	case DW_OP_const4u:                  push(state, reader_u32(code)); break;
	case DW_OP_const4s:                  push(state, (int32_t)reader_u32(code)); break;
	case DW_OP_const8u:
	case DW_OP_const8s:                  push(state, reader_u64(code)); break;
	case DW_OP_constu:                   push(state, reader_uleb128(code)); break;
	case DW_OP_consts:                   push(state, reader_sleb128(code)); break;
	case DW_OP_breg0 ... DW_OP_breg31:   push_register(state, opcode - DW_OP_breg0); break;
	case DW_OP_bregx:                    push_register(state, reader_uleb128(code)); break;
	case DW_OP_dup:                      push(state, peek(state, 0)); break;
	case DW_OP_over:                     push(state, peek(state, 1)); break;
	case DW_OP_pick:                     push(state, peek(state, reader_u8(code))); break;
	case DW_OP_drop:                     pop(state); break;
	case DW_OP_swap:                     sink(state, 1); break;
	case DW_OP_rot:                      sink(state, 2); break;
	case DW_OP_deref:                    dereference(state, state->machine->arch->word_size); break;
	case DW_OP_deref_size:               dereference(state, reader_u8(code)); break;
	case DW_OP_neg:                      push(state, -pop(state)); break;
	case DW_OP_not:                      push(state, ~pop(state)); break;
	case DW_OP_abs:                      push(state, magnitude(pop(state))); break;
	case DW_OP_plus_uconst:              push(state, pop(state) + reader_uleb128(code)); break;
	case DW_OP_skip:                     jump(state, true); break;
	case DW_OP_bra:                      jump(state, pop(state)); break;
	default:                             run_binary(state, opcode);
	}
	/* clang-format on */
}

bool expression_evaluate(struct machine *machine, struct bytes code, const uint64_t *first,
			 uint64_t *result)
{
	struct evaluation state = { .machine = machine, .code = { .bytes = code } };

	if (first)
		push(&state, *first);
	for (int steps = 0; reader_left(&state.code); steps++) {
		if (steps == STEP_LIMIT)
			return machine_fail(machine, UNWIND_BAD_TABLE);
		run_operation(&state, reader_u8(&state.code));
	}
	*result = peek(&state, 0);
	if (state.is_starved)
		return false;
	return !state.code.failed || machine_fail(machine, UNWIND_BAD_TABLE);
}
