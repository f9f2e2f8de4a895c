/* What the writers of the page's tables share. web/data.js describes the tables. */
#pragma once

#include "format/page/page.h"

struct page_writer {
	const struct page_data *data;
	struct json_writer *json;
	int side_count;
	struct string_table texts;
};

/* A place in `texts`, or -1 for NULL. */
static inline int32_t page_text(struct page_writer *writer, const char *text)
{
	return text ? (int32_t)string_table_intern(&writer->texts, text) : -1;
}

static inline bool page_holds(const struct page_writer *writer, const struct profile *profile,
			      const struct profile_thread *thread,
			      const struct profile_sample *sample)
{
	return !thread->is_cpu_track && sample->stack != NO_INDEX && sample->value &&
	       (!writer->data->is_summed || profile_measures(profile, sample->series));
}

/* One array, with a whole number for each turn of a loop. */
#define PUT_COLUMN(json, key, loop, value)              \
	do {                                            \
		json_begin_array(json, key);            \
		loop json_put_int(json, NULL, (value)); \
		json_end_array(json);                   \
	} while (0)

/* stacks.c: functions, frames, nodes and sources. Gives each side's node for each stack. */
void page_put_stacks(struct page_writer *writer, uint32_t *nodes[2]);
/* samples.c: threads, tracks, attributes, samples and markers. */
void page_put_samples(struct page_writer *writer, uint32_t *const nodes[2]);
