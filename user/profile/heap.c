#include "profile/heap.h"

#include <sys/param.h>

#include "base/text.h"
#include "profile/measure.h"

#define BLOCK_SERIES_NAME "heap-block"

uint32_t profile_block_series(const struct profile *profile)
{
	for (uint32_t series = SERIES_OF_TIME_COUNT; series < profile->series.count; series++)
		if (series_is_hidden(profile, series))
			return series;
	return NO_INDEX;
}

bool profile_add_heap_series(struct profile *profile, struct heap_series *series)
{
	series->allocations = profile_name_series(profile, SERIES_ALLOCATIONS, UNIT_COUNT);
	series->allocated = profile_name_series(profile, SERIES_ALLOCATED, UNIT_BYTES);
	profile_name_series(profile, SERIES_RETAINED_BLOCKS, UNIT_COUNT);
	profile_name_series(profile, SERIES_RETAINED, UNIT_BYTES);
	if (profile->series.count == MAX_SERIES)
		return false;
	series->blocks = profile_add_series(
		profile, (struct profile_series){ profile_intern(profile, BLOCK_SERIES_NAME),
						  profile_intern(profile, HIDDEN_UNIT) });
	return true;
}

bool profile_derives_series(const struct profile *profile, uint32_t series)
{
	string_id name = profile_series(profile, series)->name;

	return (profile_string_is(profile, name, SERIES_RETAINED) ||
		profile_string_is(profile, name, SERIES_RETAINED_BLOCKS)) &&
	       profile_block_series(profile) != NO_INDEX;
}

void profile_note_block(struct profile *profile, struct heap_block block)
{
	bool is_new;
	struct heap_block *known = table_add(&profile->blocks, &block.id, &is_new);

	known->freed_ns = is_new ? block.freed_ns : MIN(known->freed_ns, block.freed_ns);
	known->size_bytes = MAX(known->size_bytes, block.size_bytes);
	known->weight_bytes = MAX(known->weight_bytes, block.weight_bytes);
}

const struct heap_block *profile_block(const struct profile *profile,
				       const struct profile_sample *sample)
{
	const struct heap_block *block = table_find(&profile->blocks, &sample->value);

	return block && block->size_bytes && sample->stack != NO_INDEX ? block : NULL;
}

uint64_t heap_block_count(const struct heap_block *block)
{
	uint64_t fraction = hash_bytes(&block->id, sizeof(block->id)) % block->size_bytes;

	return (block->weight_bytes + fraction) / block->size_bytes;
}

static bool is_operator(const struct profile *profile, uint32_t stack)
{
	const struct profile_func *func = profile_func(profile, profile_leaf(profile, stack)->func);

	return text_starts_with(profile_string(profile, func->name), "operator new");
}

static uint32_t without_allocator(const struct profile *profile, uint32_t stack)
{
	for (bool is_allocator = true;
	     is_allocator && profile_stack(profile, stack)->parent != NO_INDEX;) {
		bool is_inlined = profile_leaf(profile, stack)->inline_depth;

		stack = profile_stack(profile, stack)->parent;
		is_allocator = is_inlined || is_operator(profile, stack);
	}
	return stack;
}

void profile_drop_allocator_frames(struct profile *profile)
{
	struct heap_series series;

	if (profile_block_series(profile) == NO_INDEX || !profile_add_heap_series(profile, &series))
		return;
	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			if (sample->stack != NO_INDEX && (sample->series == series.blocks ||
							  sample->series == series.allocated ||
							  sample->series == series.allocations))
				sample->stack = without_allocator(profile, sample->stack);
}

struct settling {
	struct profile *profile;
	uint32_t blocks, retained, retained_blocks; /* series */
	struct table used_blocks;
};

static void keep_block(struct settling *settling, const struct heap_block *block)
{
	*(struct heap_block *)table_add(&settling->used_blocks, &block->id, NULL) = *block;
}

static void settle_block(struct settling *settling, struct profile_sample sample,
			 struct sample_vec *samples)
{
	const struct heap_block *block = profile_block(settling->profile, &sample);

	if (!block)
		return;
	keep_block(settling, block);
	vec_push(samples, sample);
	if (block->freed_ns < settling->profile->end_ns)
		return;
	sample.series = settling->retained;
	sample.value = block->weight_bytes;
	vec_push(samples, sample);
	sample.series = settling->retained_blocks;
	sample.value = heap_block_count(block);
	vec_push(samples, sample);
}

static void settle_thread(struct settling *settling, struct profile_thread *thread)
{
	CLEANUP(vec_free) struct sample_vec samples = thread->samples;

	thread->samples = (struct sample_vec){ 0 };
	vec_for_each(sample, &samples) {
		if (sample->series == settling->blocks)
			settle_block(settling, *sample, &thread->samples);
		else if (sample->series != settling->retained &&
			 sample->series != settling->retained_blocks)
			vec_push(&thread->samples, *sample);
	}
}

void profile_settle_heap(struct profile *profile)
{
	struct settling settling = { profile, profile_block_series(profile),
				     profile_find_series(profile, SERIES_RETAINED),
				     profile_find_series(profile, SERIES_RETAINED_BLOCKS),
				     TABLE_INIT(uint64_t, struct heap_block) };

	if (settling.blocks == NO_INDEX || settling.retained == NO_INDEX ||
	    settling.retained_blocks == NO_INDEX)
		return;
	vec_for_each(thread, &profile->threads)
		settle_thread(&settling, thread);
	table_for_each(struct heap_block, block, &profile->blocks)
		if (!block->weight_bytes)
			keep_block(&settling, block);
	table_deinit(&profile->blocks);
	profile->blocks = settling.used_blocks;
}

void profile_carry_blocks(struct profile *sum, const struct profile *piece, int64_t shift_ns)
{
	table_for_each(struct heap_block, block, &piece->blocks) {
		uint32_t known = table_index(&sum->blocks, &block->id);

		if (block->freed_ns >= piece->end_ns && block->weight_bytes)
			profile_note_block(sum, (struct heap_block){ block->id, NEVER_FREED,
								     block->size_bytes,
								     block->weight_bytes });
		else if (block->freed_ns < piece->end_ns && known != NO_INDEX)
			table_remove(&sum->blocks, known);
		else if (block->freed_ns < piece->end_ns && !block->weight_bytes)
			profile_note_block(
				sum, (struct heap_block){ block->id, block->freed_ns + shift_ns });
	}
}
