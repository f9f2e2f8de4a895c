#include "analysis/search.h"

#include <string.h>

#include "analysis/jump_table.h"
#include "analysis/search_steps.h"
#include "base/memory.h"

enum {
	/* A loop this short is followed round once, to see whether it moves the stack pointer. */
	SHORT_LOOP_BYTES = 64,
	/* Few branches inside a function's main part go further. */
	FAR_BYTES = 8192,
};

/* Whether a branch leads to the cold parts, or to what may be the gap after its function. */
static bool is_stray(struct search *search, uint64_t from, uint64_t to)
{
	return to - from + FAR_BYTES > 2ULL * FAR_BYTES ||
	       code_fetch(&search->code, to)->flow == FLOW_PADDING;
}

static void pass_branch(struct search *search, const struct instruction *instruction)
{
	struct path *path = &search->path;
	struct state *state = &path->state;
	uint8_t sp = search_set(search)->arch->stack_pointer, compared = state->compared;
	uint64_t end = instruction_end(instruction), target = instruction->target;
	uint32_t sizes[2] = { 0 };
	bool is_probe_loop = compared == sp && instruction->condition == CONDITION_NOT_EQUAL &&
			     end - target <= SHORT_LOOP_BYTES;

	state->compared = OPERAND_NONE;
	path->branched_off_depth |= state->operands[sp].symbol == sp && state->operands[sp].offset;
	/* A loop that touches each page of a large frame ends at the limit that it tests. */
	if (is_probe_loop) {
		state->operands[sp] = state->compared_with;
		paths_add(&search->paths, path, end, 0);
		return;
	}
	if (compared != OPERAND_NONE && state->compared_with.symbol == SYMBOL_ZERO)
		jump_table_sizes(instruction->condition, state->compared_with.offset, sizes);

	bool strays = is_stray(search, instruction->address, target);
	/* A branch forward skips code, so it is the quicker way to the end. */
	bool take_first = target >= end || end - target <= SHORT_LOOP_BYTES;

	for (int turn = 0; turn < 2; turn++) {
		bool is_taken = turn == take_first;
		uint32_t doubt = sizes[!is_taken] ? DOUBT_OF_FAILED_BOUND : 0;

		if (is_taken && calls_may_misplace_jump(search, instruction))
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
	return value_equal(value, (struct value){ .symbol = search_set(search)->link_register });
}

static void pass_indirect_jump(struct search *search, const struct instruction *instruction)
{
	struct path *path = &search->path;
	struct value target = path->state.operands[instruction->target_operand];
	const struct memory_read *read = symbols_read_of(&search->symbols, target);
	bool is_dispatch = target.is_sum || (read && read->is_table_entry && read->size_bytes < 8);
	bool is_linked = (read && !read->is_table_entry && read->address.symbol == SYMBOL_ZERO) ||
			 (instruction->is_linked && target.symbol >= REGISTER_LIMIT);
	uint64_t end = instruction_end(instruction), next = code_skip_padding(&search->code, end);
	uint64_t targets[TABLE_TARGET_LIMIT];
	size_t count = jump_table_targets(&search->code, read, target.offset, path->table_size,
					  next, targets);

	if (target.symbol == SYMBOL_ZERO && jump_is_within_reach(end, target.offset)) {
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
		exits_by_return(search, target);
	} else if (search->code.view->is_generated) {
		/* No tail call, as it may be throwing. But it may have gone back to its
		 * interpreter. */
		path->address = instruction->address;
		if (search->outcome)
			exits_by_table(search);
	} else if (!is_dispatch && (is_linked || path->state.frame_released)) {
		exits_by_tail_call(search);
	} else if (search->outcome) {
		calls_weigh_prologue(search, NULL);
		if (pushes_return_address(search))
			exits_note_continuation(search, target);
		if (!path->guess.is_made)
			path->guess =
				(struct guess){ true,
						is_dispatch && next % FUNCTION_ALIGNMENT_BYTES == 0,
						search_stack_pointer(search) };
		paths_add(&search->paths, path, next, DOUBT_OF_GUESS);
	}
}

static bool is_final_system_call(const struct search *search)
{
	const struct instruction_set *set = search_set(search);
	struct value number = search->path.state.operands[set->system_call_register];

	for (size_t i = 0; i < ARRAY_SIZE(set->final_system_calls); i++)
		if (number.symbol == SYMBOL_ZERO && number.offset == set->final_system_calls[i])
			return true;
	return false;
}

/* Follows the path to the end of its block, and queues its ways on from there. */
static void follow_block(struct search *search)
{
	struct path *path = &search->path;
	const struct goal *goal = search->goal;
	const struct instruction *fetched;

	do {
		if (goal && !goal->after_call && path->address == goal->address) {
			search->is_done = !calls_ran_into_prologue(search);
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

	if (calls_ran_into_prologue(search))
		return;
	if (last.flow == FLOW_BRANCH)
		pass_branch(search, &last);
	else if (last.flow == FLOW_CALL)
		calls_pass(search, &last);
	else if (last.flow == FLOW_RETURN)
		exits_by_return(search, path->state.operands[last.target_operand]);
	else if (last.flow == FLOW_JUMP && last.target_operand != OPERAND_NONE)
		pass_indirect_jump(search, &last);
	else if (last.flow == FLOW_JUMP && !calls_may_misplace_jump(search, &last))
		paths_add(&search->paths, path, last.target, 0);
}

static bool is_worth_following(struct search *search)
{
	const struct path *path = &search->path;
	const struct goal *goal = search->goal;

	if (goal)
		return path->address >= goal->low && path->address < goal->high &&
		       paths_arrive(&search->paths, path, (struct value){ 0 }) == ARRIVAL_NEW;

	enum arrival arrival = paths_arrive(&search->paths, path, search_stack_pointer(search));

	if (arrival == ARRIVAL_DRIFTED && path->doubt < DOUBT_OF_STRAY_BRANCH) {
		search->stack_drifts = true;
		search->drifting_symbol = search_stack_pointer(search).symbol;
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
		if (is_worth_following(search) &&
		    (search->goal || search->code.view->is_generated || !exits_by_table(search)))
			follow_block(search);
}

void search_restart(struct search *search)
{
	state_start(&search->start, &search->symbols, search_set(search));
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
		calls_pass(search, call);
	else
		paths_add(&search->paths, &search->path, address, 0);
	run(search);
	if (search->stack_drifts && outcome->kind != EXIT_NONE &&
	    outcome->caller.registers[search_set(search)->arch->stack_pointer].symbol ==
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
