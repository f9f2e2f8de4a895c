/* The state of one walk, shared by its quick step (walk.c) and its careful one (step.c). */
#pragma once

#include "unwind/machine.h"
#include "unwind/unwinder.h"

enum {
	JUMP_LIMIT = 32
};

/* The code at which a frame stands. */
struct position {
	const struct code_region *region;
	enum site_kind kind;
	struct site site;
	/* Generated code's record led here. It may have had arguments or an adapter's frame above.
	 */
	bool is_past_record;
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

/* A site that stays where it was written is quicker to read than one that is returned. */
static inline void find_site_in_place(struct walk *walk, const struct code_region *region,
				      uint64_t pc, unsigned int kind, union site_words *found)
{
	const struct arch *arch = walk->machine.arch;

	if (region->object && region->object->elf_machine == arch->elf_machine)
		unwinder_find_site(walk->unwinder, arch, region->object, pc - region->bias, kind,
				   found);
	else /* Without the bytes, no return address can be faulted. */
		found->site = (struct site){ .form = region->is_generated ? SITE_GENERATED
									  : SITE_UNREADABLE,
					     .flags = SITE_IS_RETURN_TARGET };
}

static inline struct site find_site(struct walk *walk, const struct code_region *region,
				    uint64_t pc, unsigned int kind)
{
	union site_words found;

	find_site_in_place(walk, region, pc, kind, &found);
	return found.site;
}

static inline bool locate(struct walk *walk, uint64_t pc, enum site_kind kind,
			  struct position *position)
{
	position->region =
		find_region(walk->machine.input, walk->position.region, pc - (kind == SITE_RETURN));
	if (!position->region)
		return machine_fail(&walk->machine, UNWIND_UNMAPPED_CODE);
	position->kind = kind;
	position->is_past_record = false;
	position->site = find_site(walk, position->region, pc, kind);
	return true;
}

/* Moves to the caller by any means. Every register that is marked as known must be up to date. */
bool step_carefully(struct walk *walk);
