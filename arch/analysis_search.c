#include "analysis_search.h"

#include <string.h>
#include <sys/param.h>

#include "analysis_tables.h"
#include "base/memory.h"

enum {
	DOUBT_OF_CALL = 1,
	DOUBT_OF_PADDED_CALL = 16,
	/* A compiler sends a case that cannot happen anywhere, often to another function. */
	DOUBT_OF_FAILED_BOUND = 8,
	DOUBT_OF_STRAY_BRANCH = 64,

	DOUBT_OF_GUESS = 1 << 16,
	/* Instructions to look at after an exit, when a loop may have moved the stack pointer. */
	DRIFT_FETCH_LIMIT = 4000,
	/* A loop this short is followed round once, to see whether it moves the stack pointer. */
	SHORT_LOOP_BYTES = 64,
	FAR_BYTES = 8192,
	NEAR_BYTES = 256,
	CALL_ALIGNMENT_BYTES = 16,
	WORD_BYTES = 8,
};

static const struct instruction_set *set_of(const struct search *search)
{
	return search->code.set;
}

static struct value stack_pointer(const struct search *search)
{
	return search->path.state.operands[set_of(search)->arch->stack_pointer];
}

static bool pushes_return_address(const struct search *search)
{
	return set_of(search)->link_register == OPERAND_NONE;
}

static bool may_be_helper(struct search *search, const struct call *call)
{
	if (call->is_linked || call->is_padded)
		return false;
	return !call->is_direct ||
	       callee_ask(&search->callees, &search->code, CALLEE_IS_HELPER, call->target);
}

/*
 * A function that follows the ABI has a frame when it calls. A path that shows none has run into
 * the next function, unless the callee is a helper that is seen to return. With a link register
 * such a path ends with the wrong return address, and needs no check.
 */
static bool calls_fit(struct search *search, struct value cfa)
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

static void leave(struct search *search, const struct caller *caller)
{
	const struct path *path = &search->path;
	enum exit_kind kind = path->guess.is_made ? EXIT_GUESSED : EXIT_PROVEN;
	struct outcome *outcome = search->outcome;
	struct value cfa = caller->registers[set_of(search)->arch->stack_pointer];
	struct rule rule;

	if (!outcome || !rule_to_caller(&search->start, &search->symbols, caller, &rule) ||
	    !calls_fit(search, cfa))
		return;
	/* A stray branch that shows no frame may have led to the start of any function. */
	if (outcome->kind >= kind ||
	    (path->has_strayed &&
	     !caller_is_above_frame(&search->symbols, caller, path->stray_stack_pointer)))
		return;
	outcome->kind = kind;
	outcome->caller = *caller;
	outcome->guess = path->guess;
	outcome->stored = path->state.stored;

	search->is_done = !path->branched_off_depth;
	search->fetch_floor =
		search->code.fetches_left - MIN(search->code.fetches_left, DRIFT_FETCH_LIMIT);
}

static void leave_by_tail_call(struct search *search)
{
	struct caller caller;

	caller_at_entry(&search->path.state, &search->symbols, &caller);
	leave(search, &caller);
}

static void leave_by_return(struct search *search, struct value return_address)
{
	struct caller caller;

	caller_after_return(&search->path.state, return_address, &caller);
	leave(search, &caller);
}

/* Notes a jump to an address that the stack or a register already holds at the start. */
static void note_continuation(struct search *search, struct value target)
{
	struct outcome *outcome = search->outcome;
	struct caller next;

	if (outcome->has_continuation || search->path.guess.is_made)
		return;
	caller_after_return(&search->path.state, target, &next);
	outcome->has_continuation = rule_to_continuation(&search->start, &search->symbols, &next,
							 &outcome->continuation);
	for (uint32_t i = search->path.last_call; i; i = search->calls[i].previous)
		outcome->has_continuation &= may_be_helper(search, &search->calls[i]);
}

/* False if no unwind table covers the path's address. */
static bool leave_by_table(struct search *search)
{
	const struct code_view *view = search->code.view;
	struct caller caller;
	struct rule rule;

	if (!view->table_rule || !view->table_rule(view, search->path.address, &rule) ||
	    rule.cfa.kind > RULE_LOAD)
		return false;
	if (!rule.is_signal_frame) {
		caller_by_rule(&search->path.state, &search->symbols, &rule, &caller);
		leave(search, &caller);
	}
	return true;
}

/* Whether a register other than `except`, or a new slot, holds something from `symbol`. */
static bool is_kept(const struct search *search, uint32_t symbol, uint8_t except)
{
	const struct state *state = &search->path.state;
	uint8_t sp = set_of(search)->arch->stack_pointer;

	for (uint8_t i = 0; i < REGISTER_LIMIT; i++)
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

/* Looks for a prologue in the path so far, which ends at its first call or at an unknown jump. */
static void weigh_prologue(struct search *search, const struct call *call)
{
	const struct instruction_set *set = set_of(search);
	struct outcome *outcome = search->outcome;
	struct value sp = stack_pointer(search);
	int64_t depth = -(int64_t)sp.offset;

	if (!outcome || search->path.last_call || search->path.guess.is_made)
		return;
	if (sp.symbol == set->arch->stack_pointer && depth < 0) {
		outcome->inherits_frame = true;
	} else if (!pushes_return_address(search)) {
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

/* Whether the code at `next` is known to belong to another function than the one that ends at it.
 */
static bool leaves_function(struct search *search, uint64_t end, uint64_t next)
{
	const struct code_view *view = search->code.view;
	uint64_t function_start, function_end;

	for (size_t i = 0; search->goal && i < search->goal->barrier_count; i++)
		if (search->goal->barriers[i] == next)
			return true;
	return view->function_bounds &&
	       view->function_bounds(view, end - 1, &function_start, &function_end) &&
	       next >= function_end;
}

static void pass_call(struct search *search, const struct instruction *instruction)
{
	struct path *path = &search->path;
	uint64_t end = instruction_end(instruction);
	uint64_t next = code_skip_padding(&search->code, end);
	struct call call = { .stack_pointer = stack_pointer(search),
			     .end = end,
			     .target = instruction->target,
			     .previous = path->last_call,
			     .is_direct = instruction->target_operand == OPERAND_NONE,
			     .is_linked = instruction->is_linked,
			     .is_padded = next != end };
	uint32_t results = set_of(search)->result_registers;

	weigh_prologue(search, &call);
	/* An address is not worth keeping: a result that is jumped to would be mistaken for it. */
	for (uint32_t left = results; left; left &= left - 1)
		if (path->state.operands[__builtin_ctz(left)].symbol != SYMBOL_ZERO)
			results &= ~(left & -left);
	state_return_from_call(&path->state, &search->symbols, results);
	if (search->goal && search->goal->after_call && search->goal->address == end) {
		search->is_done = true;
		return;
	}
	if (search->call_count == CALL_LIMIT || leaves_function(search, end, next) ||
	    (call.is_direct &&
	     !callee_ask(&search->callees, &search->code, CALLEE_MAY_RETURN, call.target)))
		return;
	path->last_call = search->call_count++;
	search->calls[path->last_call] = call;
	paths_add(&search->paths, path, end, call.is_padded ? DOUBT_OF_PADDED_CALL : DOUBT_OF_CALL);
}

static bool is_far(uint64_t from, uint64_t to)
{
	return to - from + FAR_BYTES > 2ULL * FAR_BYTES;
}

/* Whether a branch leads to the cold parts, or to what may be the gap after its function. */
static bool is_stray(struct search *search, uint64_t from, uint64_t to)
{
	return is_far(from, to) || code_fetch(&search->code, to)->flow == FLOW_PADDING;
}

/*
 * Compilers gather the cold parts of all functions in one far place. There, a call that does not
 * return runs into another function's part, which jumps back to that function.
 */
static bool may_be_foreign_jump(struct search *search, const struct instruction *jump)
{
	const struct code_view *view = search->code.view;
	const struct call *call = &search->calls[search->path.last_call];
	uint64_t start, end;

	if (!search->path.last_call || search->path.state.frame_released ||
	    !pushes_return_address(search) || !is_far(jump->address, jump->target) ||
	    jump->address - call->end > NEAR_BYTES)
		return false;
	if (view->function_bounds && view->function_bounds(view, call->end - 1, &start, &end))
		return false;
	if (call->is_linked || call->is_padded)
		return true;
	return call->is_direct &&
	       !callee_ask(&search->callees, &search->code, CALLEE_HAS_RETURN, call->target);
}

static void pass_branch(struct search *search, const struct instruction *instruction)
{
	struct path *path = &search->path;
	struct state *state = &path->state;
	uint8_t sp = set_of(search)->arch->stack_pointer, compared = state->compared;
	uint64_t end = instruction_end(instruction), target = instruction->target;
	uint32_t sizes[2] = { 0 };
	bool is_probe_loop = compared == sp && instruction->condition == CONDITION_NOT_EQUAL &&
			     end - target <= SHORT_LOOP_BYTES;

	state->compared = OPERAND_NONE;
	path->branched_off_depth |= state->operands[sp].symbol == sp && state->operands[sp].offset;
	/* A loop that touches each page of a large frame ends with the stack pointer at its limit.
	 */
	if (is_probe_loop) {
		state->operands[sp] = state->compared_with;
		paths_add(&search->paths, path, end, 0);
		return;
	}
	if (compared != OPERAND_NONE && state->compared_with.symbol == SYMBOL_ZERO)
		table_sizes_after_branch(instruction->condition, state->compared_with.offset,
					 sizes);

	/* A branch forward skips code, so it is the quicker way to the end. */
	bool strays = is_stray(search, instruction->address, target);
	bool take_first = target >= end || end - target <= SHORT_LOOP_BYTES;

	for (int turn = 0; turn < 2; turn++) {
		bool is_taken = turn == take_first;
		uint32_t doubt = sizes[!is_taken] ? DOUBT_OF_FAILED_BOUND : 0;

		if (is_taken && may_be_foreign_jump(search, instruction))
			continue;
		struct path *added = paths_add(&search->paths, path, is_taken ? target : end,
					       is_taken && strays ? DOUBT_OF_STRAY_BRANCH : doubt);

		added->table_size = sizes[is_taken];
		if (is_taken && strays) {
			added->has_strayed = true;
			added->stray_stack_pointer = state->operands[sp];
		}
	}
}

static bool is_return_address(const struct search *search, struct value value)
{
	return value_equal(value, (struct value){ .symbol = set_of(search)->link_register });
}

static void pass_indirect_jump(struct search *search, const struct instruction *instruction)
{
	struct path *path = &search->path;
	struct value target = path->state.operands[instruction->target_operand];
	const struct memory_read *read = symbols_read_of(&search->symbols, target);
	bool is_dispatch = target.is_sum || (read && read->is_table_entry && read->size_bytes < 8);
	bool is_linked = read && !read->is_table_entry && read->address.symbol == SYMBOL_ZERO;
	uint64_t end = instruction_end(instruction), next = code_skip_padding(&search->code, end);
	uint64_t targets[TABLE_TARGET_LIMIT];
	size_t count =
		table_targets(&search->code, read, target.offset, path->table_size, next, targets);

	if (target.symbol == SYMBOL_ZERO) {
		targets[count++] = target.offset;
		path->context = target.offset;
	}
	path->table_size = 0;
	for (size_t i = count; i--;)
		paths_add(&search->paths, path, targets[i],
			  is_stray(search, instruction->address, targets[i]) ? DOUBT_OF_STRAY_BRANCH
									     : 0);
	if (count)
		return;
	if (!pushes_return_address(search) && is_return_address(search, target)) {
		leave_by_return(search, target);
	} else if (!is_dispatch &&
		   (is_linked || instruction->is_linked || path->state.frame_released)) {
		leave_by_tail_call(search);
	} else if (search->outcome) {
		weigh_prologue(search, NULL);
		if (pushes_return_address(search))
			note_continuation(search, target);
		if (!path->guess.is_made)
			path->guess =
				(struct guess){ true,
						is_dispatch && next % FUNCTION_ALIGNMENT_BYTES == 0,
						stack_pointer(search) };
		paths_add(&search->paths, path, next, DOUBT_OF_GUESS);
	}
}

static bool is_final_system_call(const struct search *search)
{
	const struct instruction_set *set = set_of(search);
	struct value number = search->path.state.operands[set->system_call_register];

	for (size_t i = 0; i < ARRAY_SIZE(set->final_system_calls); i++)
		if (number.symbol == SYMBOL_ZERO && number.offset == set->final_system_calls[i])
			return true;
	return false;
}

/*
 * Whether the path has been through a prologue since its last call, which then did not return. A
 * prologue saves the link register, or makes up for a pushed return address in the alignment.
 */
static bool has_entered_function(struct search *search)
{
	const struct call *call = &search->calls[search->path.last_call];
	const struct state *state = &search->path.state;
	struct value sp = stack_pointer(search);
	int64_t growth = (int64_t)(call->stack_pointer.offset - sp.offset);

	for (uint32_t i = 0; i < state->slot_count; i++)
		if (state->slots[i].value.symbol == SYMBOL_LINK && growth > 0)
			return true;
	return search->path.last_call && pushes_return_address(search) &&
	       sp.symbol == call->stack_pointer.symbol && growth > 0 &&
	       growth % CALL_ALIGNMENT_BYTES && !may_be_helper(search, call);
}

/* Follows the path to the end of its block, and queues its ways on from there. */
static void follow_block(struct search *search)
{
	struct path *path = &search->path;
	const struct goal *goal = search->goal;
	const struct instruction *fetched;

	do {
		if (goal && !goal->after_call && path->address == goal->address) {
			search->is_done = !has_entered_function(search);
			return;
		}
		fetched = code_fetch(&search->code, path->address);
		if (fetched->flow == FLOW_SYSTEM_CALL && is_final_system_call(search))
			return;
		state_execute(&path->state, &search->symbols, fetched);
		path->address += fetched->size_bytes;
	} while (fetched->flow == FLOW_NEXT || fetched->flow == FLOW_PADDING ||
		 fetched->flow == FLOW_SYSTEM_CALL);

	struct instruction last = *fetched;

	if (has_entered_function(search))
		return;
	if (last.flow == FLOW_BRANCH)
		pass_branch(search, &last);
	else if (last.flow == FLOW_CALL)
		pass_call(search, &last);
	else if (last.flow == FLOW_RETURN)
		leave_by_return(search, path->state.operands[last.target_operand]);
	else if (last.flow == FLOW_JUMP && last.target_operand != OPERAND_NONE)
		pass_indirect_jump(search, &last);
	else if (last.flow == FLOW_JUMP && !may_be_foreign_jump(search, &last))
		paths_add(&search->paths, path, last.target, 0);
}

static bool is_worth_following(struct search *search)
{
	const struct path *path = &search->path;
	const struct goal *goal = search->goal;

	if (goal)
		return path->address >= goal->low && path->address < goal->high &&
		       paths_arrive(&search->paths, path, (struct value){ 0 }) == ARRIVAL_NEW;

	enum arrival arrival = paths_arrive(&search->paths, path, stack_pointer(search));

	if (arrival == ARRIVAL_DRIFTED && path->doubt < DOUBT_OF_STRAY_BRANCH) {
		search->stack_drifts = true;
		search->drifting_symbol = stack_pointer(search).symbol;
	}
	return arrival == ARRIVAL_NEW;
}

static void begin(struct search *search, uint64_t address)
{
	struct path *path = &search->path;

	memset(path, 0, offsetof(struct path, state));
	state_copy(&path->state, &search->start);
	path->address = address;
	search->is_done = false;
	search->stack_drifts = false;
	search->fetch_floor = 0;
	search->call_count = 1;
	paths_forget_pending(&search->paths);
}

static void run(struct search *search)
{
	struct path *path = &search->path;

	while (!search->is_done && search->code.fetches_left > search->fetch_floor &&
	       paths_take(&search->paths, path))
		if (is_worth_following(search) && (search->goal || !leave_by_table(search)))
			follow_block(search);
}

void search_restart(struct search *search)
{
	state_start(&search->start, &search->symbols, set_of(search));
}

void search_exit(struct search *search, uint64_t address, const struct instruction *call,
		 struct outcome *outcome)
{
	outcome->kind = EXIT_NONE;
	outcome->builds_frame = outcome->inherits_frame = outcome->has_continuation = false;
	search->goal = NULL;
	search->outcome = outcome;
	paths_forget_visits(&search->paths);
	begin(search, address);
	if (call)
		pass_call(search, call);
	else
		paths_add(&search->paths, &search->path, address, 0);
	run(search);
	if (search->stack_drifts && outcome->kind != EXIT_NONE &&
	    outcome->caller.registers[set_of(search)->arch->stack_pointer].symbol ==
		    search->drifting_symbol)
		outcome->kind = EXIT_DRIFTING;
}

const struct state *search_goal(struct search *search, uint64_t address, const struct goal *goal,
				bool resume)
{
	search->goal = goal;
	search->outcome = NULL;
	if (!resume)
		paths_forget_visits(&search->paths);
	begin(search, address);
	paths_add(&search->paths, &search->path, address, 0);
	run(search);
	return search->is_done ? &search->path.state : NULL;
}
