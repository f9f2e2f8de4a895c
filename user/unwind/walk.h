/* The state of one walk, shared by its quick step (walk.c) and its careful one (step.c). */
#pragma once

#include "unwind/machine.h"
#include "unwind/site_cache.h"

enum {
	FRAME_LIMIT = 1 << 16,
	JUMP_LIMIT = 32,
};

/* Where a frame saved its caller's registers. They are only read if a later rule needs them. */
struct deferred_restore {
	uint64_t return_slot_address;
	int8_t slots[SITE_SLOT_COUNT];
};

struct unwinder {
	const struct arch *arch;
	struct site_cache cache;
	struct unwind_frame frames[FRAME_LIMIT];
	struct deferred_restore deferred[FRAME_LIMIT];
};

/* The code at which a frame stands. */
struct position {
	const struct code_region *region;
	enum site_kind kind;
	struct site site;
};

struct walk {
	struct unwinder *unwinder;
	struct machine machine;
	struct position position;
	struct goroutine goroutine; /* follows the walk from one of Go's stacks to the other */
	/* The stack pointers that jumps between stacks led to. One that recurs is a cycle. */
	uint64_t jumps[JUMP_LIMIT];
	size_t jump_count;
	size_t deferred_count;
};

/* `likely`, which may be NULL, is tried first. */
static inline const struct code_region *
find_region(const struct unwind_input *input, const struct code_region *likely, uint64_t address)
{
	if (likely && address - likely->start < likely->end - likely->start)
		return likely;
	size_t index = PARTITION_POINT(i, input->region_count, input->regions[i].end <= address);

	return index < input->region_count && input->regions[index].start <= address
		       ? &input->regions[index]
		       : NULL;
}

/* The site is valid until the next call. */
static inline const struct site *find_site(struct walk *walk, const struct code_region *region,
					   uint64_t pc, unsigned int kind)
{
	/* Without the bytes, no return address can be faulted. */
	static const struct site generated = { .form = SITE_GENERATED,
					       .flags = SITE_IS_RETURN_TARGET };
	static const struct site unreadable = { .form = SITE_UNREADABLE,
						.flags = SITE_IS_RETURN_TARGET };
	const struct arch *arch = walk->machine.arch;

	if (!region->object || region->object->elf_machine != arch->elf_machine)
		return region->is_generated ? &generated : &unreadable;
	return site_cache_get(&walk->unwinder->cache, arch, region->object, pc - region->bias,
			      kind);
}

static inline bool locate(struct walk *walk, uint64_t pc, enum site_kind kind,
			  struct position *position)
{
	position->region =
		find_region(walk->machine.input, walk->position.region, pc - (kind == SITE_RETURN));
	if (!position->region)
		return machine_fail(&walk->machine, UNWIND_UNMAPPED_CODE);
	position->kind = kind;
	position->site = *find_site(walk, position->region, pc, kind);
	return true;
}

/* Moves to the caller by any means. Every register that is marked as known must be up to date. */
bool step_carefully(struct walk *walk);
