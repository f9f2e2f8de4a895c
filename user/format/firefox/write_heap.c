/* Writes the heap's blocks: as they are for our own reader, and as allocations for the clients. */
#include <sys/param.h>

#include "format/firefox/writer.h"
#include "profile/heap.h"
#include "profile/totals.h"

void firefox_write_blocks(struct firefox_writer *writer)
{
	const struct heap_block *blocks = writer->profile->blocks.rows;
	size_t count = writer->profile->blocks.count;

	if (!count)
		return;
	document_begin_table(&writer->document, "blocks", count);
	COLUMN("idDeltas", COLUMN_PLAIN, blocks[i].id - (i ? blocks[i - 1].id : 0));
	COLUMN("size", COLUMN_PLAIN, blocks[i].size_bytes);
	COLUMN("weight", COLUMN_PLAIN, blocks[i].weight_bytes);
	COLUMN("freeTime", COLUMN_MS_TEXT,
	       blocks[i].freed_ns == NEVER_FREED ? COLUMN_NULL : blocks[i].freed_ns);
	document_end_table(&writer->document, count);
}

static void add_rows(const struct profile *profile, const struct profile_thread *thread,
		     uint32_t series, struct allocation_vec *rows)
{
	vec_for_each(sample, &thread->samples) {
		const struct heap_block *block =
			sample->series == series ? profile_block(profile, sample) : NULL;

		if (!block)
			continue;
		struct allocation_row row = {
			sample->time_ns, (int64_t)block->weight_bytes,
			block - (const struct heap_block *)profile->blocks.rows, sample->stack,
			thread->tid.number
		};

		vec_push(rows, row);
		/* A free has no stack. An allocation's time may have been rounded up past it. */
		if (block->freed_ns < profile->end_ns)
			vec_push(rows, (struct allocation_row){ MAX(block->freed_ns, row.time_ns),
								-row.weight_bytes, row.block,
								NO_INDEX, row.tid });
	}
}

struct allocation_vec *firefox_list_allocations(const struct profile *profile)
{
	uint32_t series = profile_block_series(profile);

	/* Sums keep only the live blocks. */
	if (series == NO_INDEX || profile_is_untimed(profile))
		return NULL;
	struct allocation_vec *lists = xcalloc(profile->threads.count, sizeof(*lists));
	AUTO_FREE uint32_t *holders_plus_one = xcalloc(profile->processes.count, sizeof(uint32_t));

	vec_for_each(thread, &profile->threads)
		if (thread->is_main || !holders_plus_one[thread->process])
			holders_plus_one[thread->process] = thread - profile->threads.items + 1;
	vec_for_each(thread, &profile->threads)
		add_rows(profile, thread, series, &lists[holders_plus_one[thread->process] - 1]);
	return lists;
}

void firefox_write_allocations(struct firefox_writer *writer, struct allocation_vec *list)
{
	CLEANUP(vec_free) struct allocation_vec taken = *list;
	const struct allocation_row *rows = taken.items;
	size_t count = taken.count;

	if (!count)
		return;
	/* The sort takes its keys as unsigned. */
	vec_for_each(row, &taken)
		row->time_ns ^= INT64_MIN;
	sort_by_leading_u64(taken.items, count, sizeof(*rows));
	document_begin_table(&writer->document, "nativeAllocations", count);
	json_put_string(writer->document.json, "weightType", "bytes");
	COLUMN("time", COLUMN_MS_TEXT, rows[i].time_ns ^ INT64_MIN);
	COLUMN("weight", COLUMN_PLAIN, rows[i].weight_bytes);
	COLUMN("stack", COLUMN_PLAIN,
	       rows[i].stack == NO_INDEX ? COLUMN_NULL : writer->stack_rows[rows[i].stack]);
	/* Clients only match these, so any number will do that no other block has. */
	COLUMN("memoryAddress", COLUMN_PLAIN, rows[i].block);
	COLUMN("threadId", COLUMN_PLAIN, rows[i].tid);
	document_end_table(&writer->document, count);
}
