#include "sampler/heap/live_blocks.h"

#include <bpf/bpf.h>

#include "profile/heap.h"

struct live_block {
	struct heap_key key;
	uint64_t id;
};

struct live_heap {
	uint32_t pid;
	struct table blocks;
};

void live_blocks_init(struct live_blocks *live)
{
	*live = (struct live_blocks){ -1, TABLE_INIT(uint32_t, struct live_heap) };
}

void live_blocks_deinit(struct live_blocks *live)
{
	table_for_each(struct live_heap, heap, &live->heaps)
		table_deinit(&heap->blocks);
	table_deinit(&live->heaps);
}

uint64_t live_blocks_add(struct live_blocks *live, uint32_t pid, struct heap_key key, uint64_t id)
{
	bool is_new;
	struct live_heap *heap = table_add(&live->heaps, &pid, &is_new);

	if (is_new)
		heap->blocks = TABLE_INIT(struct heap_key, struct live_block);
	struct live_block *block = table_add(&heap->blocks, &key, NULL);
	uint64_t former_id = block->id;

	block->id = id;
	return former_id;
}

uint64_t live_blocks_remove(struct live_blocks *live, uint32_t pid, struct heap_key key)
{
	struct live_heap *heap = table_find(&live->heaps, &pid);
	uint32_t row = heap ? table_index(&heap->blocks, &key) : NO_INDEX;

	if (row == NO_INDEX)
		return 0;
	uint64_t id = ((struct live_block *)table_row(&heap->blocks, row))->id;

	table_remove(&heap->blocks, row);
	return id;
}

void live_blocks_drop(struct live_blocks *live, uint32_t pid)
{
	struct live_heap *heap = table_find(&live->heaps, &pid);

	if (!heap)
		return;
	table_for_each(struct live_block, block, &heap->blocks)
		bpf_map_delete_elem(live->map_fd, &block->key);
	table_deinit(&heap->blocks);
	table_remove(&live->heaps, table_index(&live->heaps, &pid));
}

static void reconcile(const struct live_blocks *live, struct table *blocks, struct profile *profile,
		      int64_t time_ns)
{
	for (uint32_t row = blocks->count; row-- > 0;) {
		const struct live_block *block = table_row(blocks, row);

		if (!bpf_map_lookup_elem(live->map_fd, &block->key, &(uint8_t){ 0 }))
			continue;
		profile_note_block(profile, (struct heap_block){ block->id, time_ns });
		table_remove(blocks, row);
	}
}

void live_blocks_reconcile(struct live_blocks *live, struct profile *profile, int64_t time_ns)
{
	table_for_each(struct live_heap, heap, &live->heaps)
		reconcile(live, &heap->blocks, profile, time_ns);
}
