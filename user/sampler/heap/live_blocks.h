/* The sampled blocks that have not been freed, in step with the kernel's table of them. */
#pragma once

#include "abi/heap.h"
#include "base/table.h"
#include "profile/profile.h"

struct live_blocks {
	int map_fd;	    /* borrowed */
	struct table heaps; /* by pid */
};

void live_blocks_init(struct live_blocks *live);
void live_blocks_deinit(struct live_blocks *live);

/* Yields the id of a block that was there, whose end was not seen; else 0. */
uint64_t live_blocks_add(struct live_blocks *live, uint32_t pid, struct heap_key key, uint64_t id);
/* Yields the block's id, or 0 if it is not known. */
uint64_t live_blocks_remove(struct live_blocks *live, uint32_t pid, struct heap_key key);
/* Stops following a process's blocks, in the kernel too. */
void live_blocks_drop(struct live_blocks *live, uint32_t pid);
/* After a loss of events: notes as freed the blocks that the kernel's table no longer has. */
void live_blocks_reconcile(struct live_blocks *live, struct profile *profile, int64_t time_ns);
