/*
 * The way to a rule is forward, from the pc to an exit. Where there is none, or it is in doubt, an
 * *anchor* serves: an earlier instruction that leads to the pc, and whose own caller is known,
 * because it also leads to an exit or because it starts the function.
 */
#include "analysis/derive.h"

#include <sys/param.h>

#include "analysis/search.h"
#include "base/memory.h"

enum {
	/* The bounds on work, in instructions looked at. */
	FORWARD_FETCH_LIMIT = 50000,
	ANCHOR_FETCH_LIMIT = 70000,
	PROLOGUE_FETCH_LIMIT = 30000,
	BRIEF_FETCH_LIMIT = 1000,
	GENERATED_FETCH_LIMIT = 20000, /* a trace is long */
	GENERATED_ANCHOR_FETCH_LIMIT = 4000,
	/* Anchors are sought in steps that start this short and grow, up to the limit. */
	FIRST_STEP_BYTES = 256,
	STEP_LIMIT_BYTES = 4096,
	REACH_BYTES = 32768,
	PROLOGUE_REACH_BYTES = 256,
	PROLOGUE_HEAD_INSTRUCTIONS = 2,
};

struct analysis_scratch {
	struct search search;
	struct state at_goal;
	struct blocks blocks;
};

struct analysis_scratch *analysis_scratch_create(void)
{
	return xcalloc(1, sizeof(struct analysis_scratch));
}

void analysis_scratch_destroy(struct analysis_scratch *scratch)
{
	free(scratch);
}

/* The search for an anchor for one pc. */
struct anchoring {
	struct analysis_scratch *scratch;
	struct goal goal;
	bool has_missed; /* the latest anchor did not lead to the goal */
	bool has_drifted;
	bool wants_prologue; /* other blocks are passed over */
	/* A rule that rests on a guess stands only if no anchor gives a different one. */
	unsigned int guess_count;
	bool guesses_differ;
	struct rule guessed;
};

static bool rule_value_equal(struct rule_value a, struct rule_value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset && a.addend == b.addend;
}

static void add_guess(struct anchoring *anchoring, const struct rule *rule)
{
	if (!anchoring->guess_count++)
		anchoring->guessed = *rule;
	else if (!rule_value_equal(anchoring->guessed.cfa, rule->cfa))
		anchoring->guesses_differ = true;
}

/*
 * Whether a guessed exit shows a frame at the jump. If not, the guess may just have run into the
 * next function.
 */
static bool guess_shows_frame(const struct search *search, const struct outcome *outcome)
{
	return caller_is_above_frame(&search->symbols, &outcome->caller,
				     outcome->guess.stack_pointer);
}

/* Whether an anchor from which no exit is proven starts a function. */
static bool is_entry(const struct search *search, const struct outcome *outcome,
		     const struct caller *at_entry, bool has_symbol)
{
	if (outcome->inherits_frame)
		return false;
	if (outcome->kind == EXIT_GUESSED && guess_shows_frame(search, outcome))
		return caller_equal(&search->symbols, &outcome->caller, at_entry);
	return has_symbol || outcome->builds_frame;
}

static bool try_anchor(struct anchoring *anchoring, uint64_t anchor, bool has_symbol,
		       struct rule *rule)
{
	struct search *search = &anchoring->scratch->search;
	struct state *at_goal = &anchoring->scratch->at_goal;
	struct goal *goal = &anchoring->goal;
	struct outcome outcome;
	struct caller at_entry;

	search_restart(search);

	const struct state *reached = search_goal(search, anchor, goal, anchoring->has_missed);

	anchoring->has_missed = !reached;
	if (!reached)
		return false;
	state_copy(at_goal, reached);
	search_exit(search, anchor, NULL, &outcome);
	if (outcome.kind == EXIT_PROVEN)
		return rule_to_caller(at_goal, &search->symbols, &outcome.caller, rule);
	if (outcome.kind == EXIT_DRIFTING) {
		anchoring->has_drifted = true;
		search->code.fetches_left = 0; /* no other anchor may speak for this frame either */
		return false;
	}
	/* Nothing shows where generated functions start. */
	if (search->code.view->is_generated)
		return false;
	caller_at_entry(&search->start, &search->symbols, &at_entry);
	if (search->code.fetches_left && is_entry(search, &outcome, &at_entry, has_symbol))
		return rule_to_caller(at_goal, &search->symbols, &at_entry, rule);
	if (!outcome.inherits_frame) {
		goal->barrier_count = MIN(goal->barrier_count + 1, BARRIER_LIMIT);
		goal->barriers[goal->barrier_count - 1] = anchor;
	}
	if (outcome.kind == EXIT_GUESSED &&
	    (guess_shows_frame(search, &outcome) || !outcome.guess.needs_frame) &&
	    rule_to_caller(at_goal, &search->symbols, &outcome.caller, rule))
		add_guess(anchoring, rule);
	return false;
}

/* Whether one of the first instructions at `address` lowers the stack pointer. */
static bool begins_frame(struct code *code, uint64_t address)
{
	uint8_t sp = code->set->arch->stack_pointer;

	for (int step = 0; step < PROLOGUE_HEAD_INSTRUCTIONS; step++) {
		const struct instruction *instruction = code_fetch(code, address);

		for (size_t i = 0; i < instruction->effect_count; i++) {
			const struct effect *effect = &instruction->effects[i];

			if (effect->kind == EFFECT_ADD && effect->operand == sp &&
			    effect->base == sp && effect->offset < 0)
				return true;
		}
		address = instruction_end(instruction);
	}
	return false;
}

/* Tries the blocks before the goal, nearest first. */
static bool try_blocks(struct anchoring *anchoring, struct rule *rule)
{
	struct code *code = &anchoring->scratch->search.code;
	struct blocks *blocks = &anchoring->scratch->blocks;
	const struct goal *goal = &anchoring->goal;
	uint64_t low = goal->low, high = goal->address;
	uint64_t untried = goal->address + !goal->after_call;

	for (uint64_t step = FIRST_STEP_BYTES, edge = high; edge > low && code->fetches_left;
	     step = MIN(step * 4, STEP_LIMIT_BYTES)) {
		edge -= MIN(step, edge - low);
		code_find_blocks(code, edge, high, blocks);
		for (size_t i = 0; i < blocks->count; i++) {
			high = blocks->starts[i];
			if (high < untried &&
			    (!anchoring->wants_prologue || begins_frame(code, high)) &&
			    try_anchor(anchoring, high, false, rule))
				return true;
			untried = MIN(untried, high);
		}
	}
	return false;
}

static void start_anchoring(struct anchoring *anchoring, struct analysis_scratch *scratch,
			    uint64_t address, bool after_call, uint64_t reach_bytes)
{
	*anchoring = (struct anchoring){ .scratch = scratch,
					 .goal = { .address = address,
						   .after_call = after_call,
						   .low = address - MIN(address, reach_bytes),
						   .high = address + MIN(~address, reach_bytes) } };
	scratch->search.code.fetches_left = scratch->search.code.view->is_generated
						    ? GENERATED_ANCHOR_FETCH_LIMIT
						    : ANCHOR_FETCH_LIMIT;
}

static bool derive_from_anchor(struct analysis_scratch *scratch, uint64_t address, bool after_call,
			       struct rule *rule)
{
	const struct code_view *view = scratch->search.code.view;
	struct anchoring anchoring;
	struct goal *goal = &anchoring.goal;
	uint64_t start, end;

	start_anchoring(&anchoring, scratch, address, after_call, REACH_BYTES);
	if (view->function_bounds &&
	    view->function_bounds(view, address - after_call, &start, &end)) {
		goal->low = start;
		goal->high = end;
		if (try_anchor(&anchoring, start, true, rule))
			return true;
	}
	if (try_blocks(&anchoring, rule))
		return true;
	if (scratch->search.code.fetches_left || view->is_generated) {
		*rule = anchoring.guessed;
		return anchoring.guess_count && !anchoring.guesses_differ;
	}
	/* In a long function with no exit, each block's search covers all the rest in vain. */
	scratch->search.code.fetches_left = PROLOGUE_FETCH_LIMIT;
	anchoring.wants_prologue = true;
	anchoring.has_missed = false;
	return !anchoring.has_drifted && try_blocks(&anchoring, rule);
}

/*
 * Inside a prologue two registers may point into one frame, which a search from the pc cannot know.
 * A path then seems to load from untouched memory what in truth it has just stored.
 */
static bool may_be_in_prologue(const struct arch *arch, const struct outcome *outcome,
			       const struct rule *rule)
{
	if (rule->cfa.kind == RULE_LOAD)
		return outcome->stored;
	if (rule->cfa.base == arch->stack_pointer)
		return false;
	for (unsigned int i = 0; i < arch->register_count; i++)
		if (rule->registers[i].kind == RULE_LOAD &&
		    (outcome->stored & arch->callee_saved) >> i & 1)
			return true;
	return false;
}

/* Replaces the rule if an anchor is as near as the start of a prologue would be. */
static void derive_from_prologue(struct analysis_scratch *scratch, uint64_t address,
				 struct rule *rule)
{
	struct anchoring anchoring;
	struct rule anchored;

	start_anchoring(&anchoring, scratch, address, false, PROLOGUE_REACH_BYTES);
	if (try_blocks(&anchoring, &anchored))
		*rule = anchored;
}

bool analysis_derive_rule(struct analysis_scratch *scratch, const struct instruction_set *set,
			  const struct code_view *view, uint64_t address, unsigned int options,
			  struct rule *rule)
{
	bool after_call = options & ANALYSIS_AFTER_CALL, is_brief = options & ANALYSIS_BRIEF;
	struct search *search = &scratch->search;
	struct instruction call;
	struct outcome outcome;

	if (!code_view_bytes(view, address - after_call, 1) ||
	    (after_call && !code_call_before(set, view, address, &call)))
		return false;
	code_open(&search->code, set, view,
		  is_brief	       ? BRIEF_FETCH_LIMIT
		  : view->is_generated ? GENERATED_FETCH_LIMIT
				       : FORWARD_FETCH_LIMIT);
	search->callees = (struct callees){ 0 };
	search_restart(search);
	search_exit(search, address, after_call ? &call : NULL, &outcome);
	if (outcome.kind == EXIT_DRIFTING)
		return false;
	if (outcome.kind == EXIT_PROVEN) {
		rule_to_caller(&search->start, &search->symbols, &outcome.caller, rule);
		if (!after_call && may_be_in_prologue(set->arch, &outcome, rule))
			derive_from_prologue(scratch, address, rule);
		return true;
	}
	if (!outcome.has_continuation)
		return !is_brief && derive_from_anchor(scratch, address, after_call, rule);
	*rule = outcome.continuation;
	return true;
}
