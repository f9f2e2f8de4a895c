#include "unwind/shared_frame.h"

enum {
	SHARED_SERIAL = UINT32_MAX - 1,
	FRAME_KIND_COUNT = 5, /* that are remembered for a program */
	CALL_ALIGNMENT_BYTES = 16,
	PUSHED_LIMIT_BYTES = 64,
};

/* A program is known by where its stack began. With no caller, `number` is that of a kind. */
static uint64_t key_of(const struct walk *walk, uint64_t number, uint64_t caller_pc)
{
	uint64_t parts[] = { walk->machine.input->initial_stack_pointer, number, caller_pc };

	return hash_bytes(parts, sizeof(parts)) << SITE_KIND_BITS;
}

static bool find(const struct walk *walk, uint64_t number, uint64_t caller_pc,
		 union site_words *site)
{
	return site_cache_find(walk->unwinder->cache, key_of(walk, number, caller_pc),
			       SHARED_SERIAL, site);
}

static void put(const struct walk *walk, uint64_t number, uint64_t caller_pc, struct site site)
{
	union site_words known;

	if (find(walk, number, caller_pc, &known) && known.site.cfa_offset == site.cfa_offset)
		return;
	site.key = key_of(walk, number, caller_pc);
	site.object_serial = SHARED_SERIAL;
	site_cache_put(walk->unwinder->cache, &site, walk->machine.arch, NULL);
}

void shared_frame_note(struct walk *walk, struct site site, const struct attempt *attempt)
{
	if (site.form != SITE_COMPACT || site.cfa_base != walk->machine.arch->stack_pointer ||
	    site.flags & SITE_RETURNS_BY_LINK || !attempt->position.region->object)
		return;
	put(walk, site.cfa_offset, attempt->caller.pc, site);
	put(walk, site.cfa_offset / SLOT_BYTES % FRAME_KIND_COUNT, 0, site);
}

static bool try_kind(struct walk *walk, uint64_t kind, int pushed_bytes, struct attempt *attempt)
{
	union site_words found;

	if (!find(walk, kind, 0, &found))
		return false;
	found.site.cfa_offset += pushed_bytes;
	return try_site(walk, found.site, attempt) &&
	       find(walk, found.site.cfa_offset - pushed_bytes, attempt->caller.pc, &found);
}

bool try_shared_frame(struct walk *walk, struct attempt *attempt)
{
	enum unwind_stop failure = walk->machine.failure;
	int limit_bytes = walk->position.kind == SITE_RETURN ? PUSHED_LIMIT_BYTES : 0;

	for (int pushed = 0; pushed <= limit_bytes; pushed += CALL_ALIGNMENT_BYTES)
		for (uint64_t kind = 0; kind < FRAME_KIND_COUNT; kind++)
			if (try_kind(walk, kind, pushed, attempt))
				return true;
	walk->machine.failure = failure;
	return false;
}
