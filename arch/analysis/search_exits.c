/* The ways in which a path leaves its function. */
#include "analysis/search_steps.h"

#include <sys/param.h>

enum {
	/* Instructions to look at after an exit that other paths may yet put in doubt. */
	FURTHER_FETCH_LIMIT = 4000
};

static void leave(struct search *search, const struct caller *caller)
{
	const struct path *path = &search->path;
	uint8_t link = search_set(search)->link_register;
	struct guess guess = path->guess;
	struct outcome *outcome = search->outcome;
	struct value cfa = caller->registers[search_set(search)->arch->stack_pointer];
	struct rule rule;

	if (!outcome || !rule_to_caller(&search->start, &search->symbols, caller, &rule) ||
	    !calls_fit(search, cfa))
		return;
	/* A stray branch that shows no frame may have led to the start of any function. */
	if (!guess.is_made && path->has_strayed &&
	    !caller_is_above_frame(&search->symbols, caller, path->stray_stack_pointer))
		guess = (struct guess){ .is_made = true,
					.stack_pointer = path->stray_stack_pointer };

	enum exit_kind kind = guess.is_made ? EXIT_GUESSED : EXIT_PROVEN;

	if (outcome->kind >= kind && !(outcome->kind == kind && outcome->may_skip_caller &&
				       caller->return_address.symbol == link))
		return;
	outcome->may_skip_caller = link != OPERAND_NONE && caller->return_address.symbol != link &&
				   caller->return_address.symbol < REGISTER_LIMIT &&
				   path->state.operands[link].symbol == link;
	outcome->kind = kind;
	outcome->caller = *caller;
	outcome->guess = guess;
	outcome->stored = path->state.stored;

	search->is_done = !path->branched_off_depth && !outcome->may_skip_caller;
	search->fetch_floor =
		search->code.fetches_left - MIN(search->code.fetches_left, FURTHER_FETCH_LIMIT);
}

void exits_by_tail_call(struct search *search)
{
	struct caller caller;

	caller_at_entry(&search->path.state, &search->symbols, &caller);
	leave(search, &caller);
}

void exits_by_return(struct search *search, struct value return_address)
{
	struct caller caller;

	caller_after_return(&search->path.state, return_address, &caller);
	leave(search, &caller);
}

void exits_note_continuation(struct search *search, struct value target)
{
	struct outcome *outcome = search->outcome;
	struct caller next;

	if (outcome->has_continuation || search->path.guess.is_made ||
	    !calls_are_to_helpers(search))
		return;
	caller_after_return(&search->path.state, target, &next);
	outcome->has_continuation = rule_to_continuation(&search->start, &search->symbols, &next,
							 &outcome->continuation);
}

bool exits_by_table(struct search *search)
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
