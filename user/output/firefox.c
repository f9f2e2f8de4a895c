#include "output/firefox_writer.h"

/*
 * Numbers the stacks depth first. A first child then follows its parent, so `prefixOffset` is
 * mostly runs of 1, and like subtrees are like runs of frames.
 */
static uint32_t *order_stacks(const struct profile *profile)
{
	uint32_t count = profile->stacks.count, next_root_row = 0;
	uint32_t *rows = xcalloc(count, sizeof(*rows));
	/* First the size of each subtree; once a stack is placed, the row of its next child. */
	AUTO_FREE uint32_t *work = xcalloc(count, sizeof(*work));

	for (uint32_t stack = count; stack--;) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		work[stack]++;
		if (parent != NO_INDEX)
			work[parent] += work[stack];
	}
	for (uint32_t stack = 0; stack < count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;
		uint32_t *next_row = parent == NO_INDEX ? &next_root_row : &work[parent];

		rows[stack] = *next_row;
		*next_row += work[stack];
		work[stack] = rows[stack] + 1;
	}
	return rows;
}

static struct error *write_profile(const struct profile *profile, struct sink *sink, bool has_slabs)
{
	struct firefox_writer writer = {
		.profile = profile,
		.string_rows_plus_one = xcalloc(profile->strings.strings.count, sizeof(uint32_t)),
		.stack_rows = order_stacks(profile),
	};

	document_begin(&writer.document, sink, has_slabs);
	json_begin_object(writer.document.json, NULL);
	firefox_write_meta(&writer);
	firefox_write_tracks(&writer);
	firefox_write_tables(&writer);
	json_end_object(writer.document.json);
	vec_free(&writer.strings);
	free(writer.string_rows_plus_one);
	free(writer.stack_rows);
	return document_end(&writer.document);
}

struct error *firefox_write_json(const struct profile *profile, struct sink *sink)
{
	return write_profile(profile, sink, false);
}

struct error *firefox_write_slabs(const struct profile *profile, struct sink *sink)
{
	return write_profile(profile, sink, true);
}
