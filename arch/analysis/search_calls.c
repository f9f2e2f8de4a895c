/* The calls on a path: whether each returns, and what they say of the frame. */
#include "analysis/search_steps.h"

enum {
	/* A jump this soon after a call belongs with it. */
	NEAR_BYTES = 256,
	/* Linkers put the cold parts first, and few functions are this long. */
	COLD_DISTANCE_BYTES = 32768,
	CALL_ALIGNMENT_BYTES = 16,
	WORD_BYTES = 8,
};

static bool may_be_helper(struct search *search, const struct call *call)
{
	if (call->is_linked || call->is_padded)
		return false;
	return !call->is_direct ||
	       callee_ask(&search->callees, &search->code, CALLEE_IS_HELPER, call->target);
}

bool calls_are_to_helpers(struct search *search)
{
	for (uint32_t i = search->path.last_call; i; i = search->calls[i].previous)
		if (!may_be_helper(search, &search->calls[i]))
			return false;
	return true;
}

bool calls_fit(struct search *search, struct value cfa)
{
	for (uint32_t i = search->path.last_call; i; i = search->calls[i].previous) {
		const struct call *call = &search->calls[i];
		int64_t depth = (int64_t)(cfa.offset - call->stack_pointer.offset);

		if (call->stack_pointer.symbol != cfa.symbol)
			continue;
		if (depth < 0)
			return false;
		if (pushes_return_address(search) && depth <= WORD_BYTES &&
		    !may_be_helper(search, call))
			return false;
	}
	return true;
}

/* Whether a register other than `except`, or a new slot, holds something from `symbol`. */
static bool is_kept(const struct search *search, uint32_t symbol, uint8_t except)
{
	const struct state *state = &search->path.state;
	uint8_t sp = search_set(search)->arch->stack_pointer;

	for (unsigned int i = 0; i < REGISTER_LIMIT; i++)
		if (i != except && state->operands[i].symbol == symbol)
			return true;
	for (uint32_t i = 0; i < state->slot_count; i++) {
		const struct slot *slot = &state->slots[i];

		if (slot->value.symbol == symbol &&
		    (slot->address.symbol != sp || (int64_t)slot->address.offset < 0))
			return true;
	}
	return false;
}

/* No function can know what a callee-saved register held when it started, so none calls that. */
static bool calls_inherited_pointer(const struct search *search, const struct instruction *call)
{
	uint32_t symbol = call->target_operand == OPERAND_NONE
				  ? SYMBOL_ZERO
				  : search->path.state.operands[call->target_operand].symbol;

	return symbol < REGISTER_LIMIT && search_set(search)->arch->callee_saved >> symbol & 1;
}

void calls_weigh_prologue(struct search *search, const struct call *call)
{
	const struct instruction_set *set = search_set(search);
	struct outcome *outcome = search->outcome;
	struct value sp = search_stack_pointer(search);
	int64_t depth = -(int64_t)sp.offset;

	if (!outcome || search->path.last_call || search->path.guess.is_made)
		return;
	outcome->inherits_frame |= sp.symbol == set->arch->stack_pointer && depth < 0;
	if (!pushes_return_address(search)) {
		bool saves_link = is_kept(search, set->link_register, set->link_register);

		outcome->builds_frame |= saves_link;
		outcome->inherits_frame |= call && !saves_link;
	} else if (sp.symbol != set->arch->stack_pointer) {
		outcome->builds_frame |= is_kept(search, set->arch->stack_pointer, OPERAND_NONE);
	} else if (call && depth % CALL_ALIGNMENT_BYTES) {
		outcome->builds_frame = true;
	} else if (call && !may_be_helper(search, call)) {
		outcome->inherits_frame = true;
	} else if (depth) {
		outcome->builds_frame |= search->path.state.stored & set->arch->callee_saved;
	}
}

/* Whether `next`, the code after a call, may start another function. */
static bool is_barrier(struct search *search, const struct call *call, uint64_t next)
{
	for (size_t i = 0; search->goal && i < search->goal->barrier_count; i++)
		if (search->goal->barriers[i] == next)
			return !call->is_direct || call->is_padded ||
			       !callee_ask(&search->callees, &search->code, CALLEE_HAS_RETURN,
					   call->target);
	return false;
}

void calls_pass(struct search *search, const struct instruction *instruction)
{
	struct path *path = &search->path;
	uint64_t end = instruction_end(instruction);
	uint64_t next = code_skip_padding(&search->code, end);
	struct call call = { .stack_pointer = search_stack_pointer(search),
			     .end = end,
			     .target = instruction->target,
			     .previous = path->last_call,
			     .is_direct = instruction->target_operand == OPERAND_NONE,
			     .is_linked = instruction->is_linked,
			     .is_padded = next != end };
	uint32_t results = search_set(search)->result_registers;

	calls_weigh_prologue(search, &call);
	if (search->outcome && !path->last_call && !search->outcome->builds_frame &&
	    calls_inherited_pointer(search, instruction))
		search->outcome->inherits_frame = true;
	/* An address is not worth keeping: a result that is jumped to would be mistaken for it. */
	for (uint32_t left = results; left; left &= left - 1)
		if (path->state.operands[__builtin_ctz(left)].symbol != SYMBOL_ZERO)
			results &= ~(left & -left);
	state_return_from_call(&path->state, &search->symbols, results);
	if (search->goal && search->goal->after_call && search->goal->address == end) {
		search->is_done = true;
		return;
	}
	if (search->call_count == CALL_LIMIT || is_barrier(search, &call, next) ||
	    (call.is_direct &&
	     !callee_ask(&search->callees, &search->code, CALLEE_MAY_RETURN, call.target)))
		return;
	path->last_call = search->call_count++;
	search->calls[path->last_call] = call;
	paths_add(&search->paths, path, end, call.is_padded ? DOUBT_OF_PADDED_CALL : DOUBT_OF_CALL);
}

bool calls_ran_into_prologue(struct search *search)
{
	const struct call *call = &search->calls[search->path.last_call];
	const struct state *state = &search->path.state;
	struct value sp = search_stack_pointer(search);
	int64_t growth = (int64_t)(call->stack_pointer.offset - sp.offset);

	for (uint32_t i = 0; i < state->slot_count; i++)
		if (state->slots[i].value.symbol == SYMBOL_LINK && growth > 0)
			return true;
	return search->path.last_call && pushes_return_address(search) &&
	       sp.symbol == call->stack_pointer.symbol && growth > 0 &&
	       growth % CALL_ALIGNMENT_BYTES && !may_be_helper(search, call);
}

bool calls_may_misplace_jump(struct search *search, const struct instruction *jump)
{
	const struct call *call = &search->calls[search->path.last_call];

	if (!search->path.last_call || search->path.state.frame_released ||
	    !pushes_return_address(search) || jump->target < jump->address + COLD_DISTANCE_BYTES ||
	    jump->address - call->end > NEAR_BYTES)
		return false;

	if (call->is_linked || call->is_padded)
		return true;
	return call->is_direct &&
	       !callee_ask(&search->callees, &search->code, CALLEE_HAS_RETURN, call->target);
}
