#include "analysis/state_rule.h"

#include <string.h>

enum {
	/* No real frame is larger, and the offsets of a rule have 32 bits. */
	OFFSET_LIMIT_BYTES = 1 << 30
};

void caller_after_return(const struct state *state, struct value return_address,
			 struct caller *caller)
{
	caller->return_address = return_address;
	memcpy(caller->registers, state->operands, sizeof(caller->registers));
}

void caller_at_entry(const struct state *state, struct symbols *symbols, struct caller *caller)
{
	const struct instruction_set *set = symbols->set;
	uint8_t sp = set->arch->stack_pointer;

	if (set->link_register != OPERAND_NONE) {
		caller_after_return(state, state->operands[set->link_register], caller);
		return;
	}
	caller_after_return(state, state_load(state, symbols, state->operands[sp]), caller);
	caller->registers[sp].offset += sizeof(uint64_t);
}

static struct value evaluate(const struct state *state, struct symbols *symbols,
			     struct rule_value how, struct value cfa, struct value same)
{
	if (how.kind == RULE_SAME)
		return same;
	if (how.kind == RULE_UNDEFINED || (how.base != RULE_BASE_CFA && how.base >= REGISTER_LIMIT))
		return symbols_opaque(symbols);

	struct value sum =
		value_plus(how.base == RULE_BASE_CFA ? cfa : state->operands[how.base], how.offset);

	return how.kind == RULE_LOAD ? value_plus(state_load(state, symbols, sum), how.addend)
				     : sum;
}

void caller_by_rule(const struct state *state, struct symbols *symbols, const struct rule *rule,
		    struct caller *caller)
{
	const struct instruction_set *set = symbols->set;
	struct value lost = symbols_opaque(symbols);
	struct value cfa = evaluate(state, symbols, rule->cfa, lost, lost);
	struct value link =
		set->link_register == OPERAND_NONE ? lost : state->operands[set->link_register];

	caller->return_address = evaluate(state, symbols, rule->return_address, cfa, link);
	for (unsigned int i = 0; i < REGISTER_LIMIT; i++)
		caller->registers[i] =
			evaluate(state, symbols, rule->registers[i], cfa, state->operands[i]);
	caller->registers[set->arch->stack_pointer] = cfa;
}

bool caller_equal(const struct symbols *symbols, const struct caller *a, const struct caller *b)
{
	uint8_t sp = symbols->set->arch->stack_pointer;

	return value_equal(a->registers[sp], b->registers[sp]) &&
	       value_equal(a->return_address, b->return_address);
}

bool caller_is_above_frame(const struct symbols *symbols, const struct caller *caller,
			   struct value stack_pointer)
{
	if (symbols->set->link_register == OPERAND_NONE)
		stack_pointer.offset += sizeof(uint64_t);
	return !value_equal(stack_pointer, caller->registers[symbols->set->arch->stack_pointer]);
}

/* Where to look for values. */
struct frame {
	const struct state *state;
	const struct symbols *symbols;
	const struct arch *arch;
	const struct value *cfa; /* NULL while the CFA itself is sought */
};

static bool distance(struct value to, struct value from, int32_t *out)
{
	*out = (int32_t)(to.offset - from.offset);
	return to.symbol == from.symbol &&
	       to.offset - from.offset + OFFSET_LIMIT_BYTES <= 2ULL * OFFSET_LIMIT_BYTES;
}

static bool find_in_registers(const struct frame *frame, uint32_t registers, struct value value,
			      struct rule_value *out)
{
	*out = (struct rule_value){ .kind = RULE_VALUE };
	for (; out->base < frame->arch->register_count; out->base++)
		if ((registers >> out->base & 1) &&
		    distance(value, frame->state->operands[out->base], &out->offset))
			return true;
	return false;
}

/* Whether the frame pointer points at its own saved value, so that it is truly one. */
static bool has_frame_record(const struct frame *frame)
{
	uint8_t fp = frame->arch->frame_pointer;
	const struct slot *slot = state_slot_at(frame->state, frame->state->operands[fp]);

	return slot && value_equal(slot->value, (struct value){ .symbol = fp });
}

/*
 * A state is that of one path. These are the bases that are the same on all others: the frame
 * pointer comes first, since another path may have grown the frame.
 */
static bool find_in_frame_base(const struct frame *frame, struct value value,
			       struct rule_value *out)
{
	*out = (struct rule_value){ .kind = RULE_VALUE, .base = RULE_BASE_CFA };
	return (frame->cfa && distance(value, *frame->cfa, &out->offset)) ||
	       (has_frame_record(frame) &&
		find_in_registers(frame, 1U << frame->arch->frame_pointer, value, out)) ||
	       find_in_registers(frame, 1U << frame->arch->stack_pointer, value, out);
}

static bool find_in_slots(const struct frame *frame, struct value value, struct rule_value *out)
{
	for (uint32_t i = 0; i < frame->state->slot_count; i++) {
		const struct slot *slot = &frame->state->slots[i];
		int32_t addend;

		if (distance(value, slot->value, &addend) &&
		    find_in_frame_base(frame, slot->address, out)) {
			out->kind = RULE_LOAD;
			out->addend = addend;
			return true;
		}
	}
	return false;
}

static bool find_in_untouched_memory(const struct frame *frame, struct value value,
				     struct rule_value *out)
{
	const struct memory_read *read = symbols_read_of(frame->symbols, value);

	if (!read || read->is_table_entry || read->address.symbol == SYMBOL_ZERO ||
	    state_slot_at(frame->state, read->address))
		return false;
	if (!find_in_frame_base(frame, read->address, out) &&
	    !find_in_registers(frame, ~frame->state->across_call, read->address, out))
		return false;
	out->kind = RULE_LOAD;
	return distance(value, (struct value){ .symbol = value.symbol }, &out->addend);
}

static bool find(const struct frame *frame, struct value value, struct rule_value *out)
{
	if (value.symbol == SYMBOL_ZERO || value.symbol == SYMBOL_LINK)
		return false;
	return find_in_frame_base(frame, value, out) || find_in_slots(frame, value, out) ||
	       find_in_untouched_memory(frame, value, out) ||
	       find_in_registers(frame, ~frame->state->across_call, value, out) ||
	       find_in_registers(frame, UINT32_MAX, value, out);
}

static struct rule_value find_register(const struct frame *frame, uint8_t number,
				       struct value value)
{
	struct rule_value found;
	bool is_callee_saved = frame->arch->callee_saved >> number & 1;

	if (is_callee_saved && find_in_slots(frame, value, &found))
		return found;
	if (value_equal(frame->state->operands[number], value))
		return (struct rule_value){ .kind = RULE_SAME };
	return find(frame, value, &found) ? found : (struct rule_value){ .kind = RULE_UNDEFINED };
}

/* The stack must not grow towards the caller, and a return address is no sum. */
static bool is_plausible(const struct rule *rule, uint8_t sp)
{
	struct rule_value ra = rule->return_address;
	bool is_on_stack = ra.kind == RULE_LOAD;

	if (rule->cfa.kind == RULE_VALUE && rule->cfa.base == sp &&
	    rule->cfa.offset < (is_on_stack ? (int32_t)sizeof(uint64_t) : 0))
		return false;
	if (is_on_stack)
		return !ra.addend && (ra.base != RULE_BASE_CFA || ra.offset < 0);
	return !ra.offset && ra.base != RULE_BASE_CFA && ra.base != sp;
}

/* Finds the size of the frame, for code that returns by adding that to the stack pointer. */
static bool find_relative_cfa(const struct frame *frame, struct value cfa, struct rule *rule)
{
	const struct stack_move *move = symbols_move_of(frame->symbols, cfa);
	struct value sp = frame->state->operands[frame->arch->stack_pointer];

	rule->cfa_is_relative = true;
	return move && !move->is_down && move->from == sp.symbol &&
	       find(frame, (struct value){ .symbol = move->by, .offset = cfa.offset - sp.offset },
		    &rule->cfa);
}

static bool find_all(const struct state *state, const struct symbols *symbols,
		     const struct caller *caller, struct rule *rule)
{
	const struct arch *arch = symbols->set->arch;
	struct frame frame = { .state = state, .symbols = symbols, .arch = arch };

	memset(rule, 0, sizeof(*rule));
	if (!find(&frame, caller->registers[arch->stack_pointer], &rule->cfa) &&
	    !find_relative_cfa(&frame, caller->registers[arch->stack_pointer], rule))
		return false;
	frame.cfa = &caller->registers[arch->stack_pointer];
	if (!find(&frame, caller->return_address, &rule->return_address))
		return false;
	for (uint8_t i = 0; i < arch->register_count; i++)
		rule->registers[i] = find_register(&frame, i, caller->registers[i]);
	rule->registers[arch->stack_pointer] = (struct rule_value){ .kind = RULE_SAME };
	return true;
}

bool rule_to_caller(const struct state *state, const struct symbols *symbols,
		    const struct caller *caller, struct rule *rule)
{
	const struct arch *arch = symbols->set->arch;

	if (!find_all(state, symbols, caller, rule))
		return false;
	/* A caller relies on a scratch register only if its helper leaves it alone or restores it.
	 */
	for (uint8_t i = 0; i < arch->register_count; i++) {
		struct rule_value *value = &rule->registers[i];

		if (!(arch->callee_saved >> i & 1) && value->kind != RULE_SAME &&
		    (value->kind != RULE_LOAD || value->base != RULE_BASE_CFA ||
		     value->offset >= 0))
			*value = (struct rule_value){ .kind = RULE_UNDEFINED };
	}
	return is_plausible(rule, arch->stack_pointer);
}

bool rule_to_continuation(const struct state *state, const struct symbols *symbols,
			  const struct caller *next, struct rule *rule)
{
	const struct rule_value *pc = &rule->return_address;

	/* Below the stack pointer, the code on the way may store what the continuation needs. */
	if (!find_all(state, symbols, next, rule) || rule->cfa.offset < 0 ||
	    rule->cfa_is_relative || rule->cfa.base != symbols->set->arch->stack_pointer)
		return false;
	rule->is_continuation = true;
	return pc->kind == RULE_LOAD ? pc->base == RULE_BASE_CFA && !pc->addend
				     : pc->base != RULE_BASE_CFA && !pc->offset;
}
