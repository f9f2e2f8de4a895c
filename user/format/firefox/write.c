#include "format/firefox/writer.h"

static uint32_t *subtree_sizes(const struct profile *profile)
{
	uint32_t *sizes = xcalloc(profile->stacks.count, sizeof(*sizes));

	for (uint32_t stack = profile->stacks.count; stack--;) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		sizes[stack]++;
		if (parent != NO_INDEX)
			sizes[parent] += sizes[stack];
	}
	return sizes;
}

/* A stable counting sort. */
static uint32_t *smallest_first(const uint32_t *sizes, uint32_t count)
{
	AUTO_FREE uint32_t *next_place = xcalloc((size_t)count + 2, sizeof(*next_place));
	uint32_t *stacks = xcalloc(count, sizeof(*stacks));

	for (uint32_t stack = 0; stack < count; stack++)
		next_place[sizes[stack] + 1]++;
	for (uint32_t size = 1; size < count; size++)
		next_place[size + 1] += next_place[size];
	for (uint32_t stack = 0; stack < count; stack++)
		stacks[next_place[sizes[stack]]++] = stack;
	return stacks;
}

/*
 * Numbers the stacks depth first, with small subtrees before their larger siblings. A first child
 * then follows its parent and the others stay close, so `prefixOffset` is runs of 1 and small
 * numbers, and like subtrees are like runs of frames.
 */
static uint32_t *order_stacks(const struct profile *profile)
{
	uint32_t count = profile->stacks.count, roots_end = count;
	/* First the size of each subtree; once a stack is placed, where its unplaced children end.
	 */
	AUTO_FREE uint32_t *work = subtree_sizes(profile);
	AUTO_FREE uint32_t *stacks = smallest_first(work, count);
	uint32_t *rows = xcalloc(count, sizeof(*rows));

	/* Largest first, so parents come before their children. */
	for (uint32_t i = count; i--;) {
		uint32_t stack = stacks[i], parent = profile_stack(profile, stack)->parent;
		uint32_t *end = parent == NO_INDEX ? &roots_end : &work[parent];

		rows[stack] = *end - work[stack];
		work[stack] = *end;
		*end = rows[stack];
	}
	return rows;
}

static struct error *write_profile(const struct profile *profile, struct sink *sink,
				   enum container container)
{
	struct firefox_writer writer = {
		.profile = profile,
		.string_rows_plus_one = xcalloc(profile->strings.strings.count, sizeof(uint32_t)),
		.stack_rows = order_stacks(profile),
	};

	firefox_list_unstated_series(profile, &writer.unstated_series);
	document_begin(&writer.document, sink, container);
	json_begin_object(writer.document.json, NULL);
	firefox_write_meta(&writer);
	firefox_write_tracks(&writer);
	firefox_write_tables(&writer);
	json_end_object(writer.document.json);
	vec_free(&writer.strings);
	vec_free(&writer.unstated_series);
	free(writer.string_rows_plus_one);
	free(writer.stack_rows);
	return document_end(&writer.document);
}

struct error *firefox_write_json(const struct profile *profile, struct sink *sink)
{
	return write_profile(profile, sink, CONTAINER_JSON);
}

struct error *firefox_write_slabs(const struct profile *profile, struct sink *sink)
{
	return write_profile(profile, sink, CONTAINER_SLABS);
}

struct error *firefox_write_text_slabs(const struct profile *profile, struct sink *sink)
{
	return write_profile(profile, sink, CONTAINER_TEXT_SLABS);
}
