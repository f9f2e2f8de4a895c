#include "profile/heap.h"

#include <sys/param.h>

#include "profile/measure.h"

#define BLOCK_SERIES_NAME "heap-block"

static const struct {
	const char *name;
	enum measure_unit unit;
	bool is_retained;
} measures[] = {
	{ SERIES_ALLOCATIONS, UNIT_COUNT },
	{ SERIES_ALLOCATED, UNIT_BYTES },
	{ SERIES_RETAINED_BLOCKS, UNIT_COUNT, true },
	{ SERIES_RETAINED, UNIT_BYTES, true },
};

uint32_t profile_block_series(const struct profile *profile)
{
	for (uint32_t series = SERIES_OF_TIME_COUNT; series < profile->series.count; series++)
		if (series_is_hidden(profile, series))
			return series;
	return NO_INDEX;
}

uint32_t profile_add_block_series(struct profile *profile)
{
	uint32_t series = profile_block_series(profile);

	if (series != NO_INDEX || profile->series.count + ARRAY_SIZE(measures) >= MAX_SERIES)
		return series;
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		profile_name_series(profile, measures[i].name, measures[i].unit);
	return profile_add_series(
		profile, (struct profile_series){ profile_intern(profile, BLOCK_SERIES_NAME),
						  profile_intern(profile, HIDDEN_UNIT) });
}

bool profile_derives_series(const struct profile *profile, uint32_t series)
{
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		if (profile_string_is(profile, profile_series(profile, series)->name,
				      measures[i].name))
			return profile_block_series(profile) != NO_INDEX;
	return false;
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

/* How many blocks it stands for. Its id decides the rounding, so that sums have no bias. */
static uint64_t block_count(const struct heap_block *block)
{
	return (block->weight_bytes +
		hash_bytes(&block->id, sizeof(block->id)) % block->size_bytes) /
	       block->size_bytes;
}

struct settling {
	struct profile *profile;
	uint32_t block_series, series[ARRAY_SIZE(measures)];
	bool is_derived[MAX_SERIES];
	struct table used_blocks;
};

static void add_measures(struct settling *settling, struct profile_sample sample,
			 struct sample_vec *samples)
{
	const struct heap_block *block = profile_block(settling->profile, &sample);

	if (!block)
		return;
	*(struct heap_block *)table_add(&settling->used_blocks, &block->id, NULL) = *block;
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		if (settling->series[i] == NO_INDEX ||
		    (measures[i].is_retained && block->freed_ns < settling->profile->end_ns))
			continue;
		sample.series = settling->series[i];
		sample.value =
			measures[i].unit == UNIT_BYTES ? block->weight_bytes : block_count(block);
		vec_push(samples, sample);
	}
}

static void settle_thread(struct settling *settling, struct profile_thread *thread)
{
	CLEANUP(vec_free) struct sample_vec samples = thread->samples;

	thread->samples = (struct sample_vec){ 0 };
	vec_for_each(sample, &samples) {
		if (!settling->is_derived[sample->series])
			vec_push(&thread->samples, *sample);
		if (sample->series == settling->block_series)
			add_measures(settling, *sample, &thread->samples);
	}
}

void profile_settle_heap(struct profile *profile)
{
	struct settling settling = { profile, profile_block_series(profile),
				     .used_blocks = TABLE_INIT(uint64_t, struct heap_block) };

	if (settling.block_series == NO_INDEX)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		settling.series[i] = profile_find_series(profile, measures[i].name);
		if (settling.series[i] != NO_INDEX)
			settling.is_derived[settling.series[i]] = true;
	}
	vec_for_each(thread, &profile->threads)
		settle_thread(&settling, thread);
	table_for_each(struct heap_block, block, &profile->blocks)
		if (!block->weight_bytes)
			*(struct heap_block *)table_add(&settling.used_blocks, &block->id, NULL) =
				*block;
	table_deinit(&profile->blocks);
	profile->blocks = settling.used_blocks;
}
