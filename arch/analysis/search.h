/*
 * Follows the paths through a function with the abstract machine.
 *
 * In sound code every path that can run agrees on where the caller is, so one is enough. The danger
 * is a path that cannot run: on past a call that never returns. So paths with fewer calls go first,
 * and the calls on a path are checked against the frame that it ends up showing.
 */
#pragma once

#include "analysis/callee.h"
#include "analysis/paths.h"
#include "analysis/state_rule.h"

enum {
	CALL_LIMIT = 2048,
	BARRIER_LIMIT = 16,
};

enum exit_kind {
	EXIT_NONE,
	EXIT_GUESSED, /* by taking the block after a jump for one of its unknown targets */
	EXIT_PROVEN,
	EXIT_DRIFTING, /* a loop moves the stack pointer, so only data say where the caller is */
};

/* What a search for the way out of a function has found. */
struct outcome {
	enum exit_kind kind;
	struct caller caller;
	struct guess guess;
	uint32_t stored; /* as in the state at the exit */
	/* The exit ignores the link register, as a helper does to return for its caller too. */
	bool may_skip_caller;
	bool has_continuation;
	struct rule continuation;
	/* Signs for and against the start of the search being the start of a function. */
	bool builds_frame;
	bool inherits_frame;
};

/* An instruction to find a path to. */
struct goal {
	uint64_t address;
	bool after_call;
	uint64_t low, high; /* paths stay between these */
	/* Addresses that may start functions, so that no call is taken to return into them. */
	uint64_t barriers[BARRIER_LIMIT];
	size_t barrier_count;
};

struct call {
	struct value stack_pointer;
	uint64_t end;
	uint64_t target;
	uint32_t previous;
	bool is_direct;
	bool is_linked;
	bool is_padded;
};

struct search {
	struct code code;
	struct callees callees;
	struct symbols symbols;
	struct state start;
	struct path path;	 /* the one being followed */
	const struct goal *goal; /* NULL in a search for an exit */
	struct outcome *outcome; /* NULL in a search for a goal */
	bool is_done;
	uint32_t fetch_floor; /* the search ends with this many fetches left */
	bool stack_drifts;    /* paths meet with different offsets from `drifting_symbol` */
	uint32_t drifting_symbol;
	uint32_t call_count;
	struct call calls[CALL_LIMIT];
	struct paths paths;
};

/* Makes a new start, to which the results of the two searches below then refer. */
void search_restart(struct search *search);
/* `call`, if not NULL, is the one that has just returned to `address`. */
void search_exit(struct search *search, uint64_t address, const struct instruction *call,
		 struct outcome *outcome);
/*
 * The state at the goal, valid until the next search, or NULL. After a failure, `resume` skips what
 * that search has already seen.
 */
const struct state *search_goal(struct search *search, uint64_t address, const struct goal *goal,
				bool resume);
