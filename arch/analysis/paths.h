/* The paths that a search has yet to follow, and the places that it has been. */
#pragma once

#include "analysis/state.h"

enum {
	PENDING_LIMIT = 256,
	VISIT_LIMIT = 8192,
};

/* What was assumed to get past a jump whose target is not known. */
struct guess {
	bool is_made;
	bool needs_frame; /* the jump stays in its function, yet a function may follow it */
	struct value stack_pointer; /* at the jump */
};

struct path {
	uint64_t address;
	uint32_t doubt;	    /* grows with each call and guess; the least doubtful path goes first */
	uint32_t last_call; /* a number that the search gives to it, or 0 */
	/* Code that ends by jumping to a given address is shared, and is new for each such jump. */
	uint32_t context;
	uint32_t table_size; /* the bound on an index that the latest branch has checked, or 0 */
	bool branched_off_depth; /* a branch came after the stack pointer had moved */
	bool has_strayed;	 /* by a branch that may leave the function */
	struct value stray_stack_pointer;
	struct guess guess;
	struct state state;
};

struct visit {
	uint64_t address;
	struct value stack_pointer;
	uint32_t round;
	uint32_t last_call;
	uint32_t context;
};

struct paths {
	uint32_t round; /* visits of other rounds do not count */
	uint32_t visit_count;
	uint32_t pending_count;
	uint16_t order[PENDING_LIMIT]; /* of `pool`: the pending ones, next last, then free ones */
	struct visit visits[VISIT_LIMIT];
	struct path pool[PENDING_LIMIT];
};

enum arrival {
	ARRIVAL_NEW,
	ARRIVAL_KNOWN,
	ARRIVAL_DRIFTED, /* known, but the stack pointer has moved with no call between */
};

void paths_forget_pending(struct paths *paths);
void paths_forget_visits(struct paths *paths);
/* Queues a copy of `path` that is at `address`. When full, drops the most doubtful path. */
struct path *paths_add(struct paths *paths, const struct path *path, uint64_t address,
		       uint32_t more_doubt);
/* Takes the least doubtful path; of equals, the latest. */
bool paths_take(struct paths *paths, struct path *path);
/* Records an arrival. An address is new for two different stack pointers at the most. */
enum arrival paths_arrive(struct paths *paths, const struct path *path, struct value stack_pointer);
