#include "format/firefox/writer.h"
#include "profile/call_tree.h"
#include "profile/heap.h"

/*
 * Numbers the stacks depth first, with small subtrees before their larger siblings. A first child
 * then follows its parent and the others stay close, so `prefixOffset` is runs of 1 and small
 * numbers, and like subtrees are like runs of frames.
 */
static uint32_t *order_stacks(const struct profile *profile)
{
	uint32_t count = profile->stacks.count;
	AUTO_FREE uint32_t *sizes = call_tree_sizes(profile);
	AUTO_FREE uint32_t *smaller = xcalloc((size_t)count + 2, sizeof(*smaller));
	AUTO_FREE uint32_t *largest_first = xcalloc(count, sizeof(*largest_first));

	/* A counting sort. */
	for (uint32_t stack = 0; stack < count; stack++)
		smaller[sizes[stack] + 1]++;
	for (uint32_t size = 1; size < count; size++)
		smaller[size + 1] += smaller[size];
	for (uint32_t stack = 0; stack < count; stack++)
		largest_first[count - ++smaller[sizes[stack]]] = stack;
	return call_tree_places(profile, sizes, largest_first);
}

static struct error *write_profile(const struct profile *profile, struct sink *sink,
				   enum container container)
{
	struct firefox_writer writer = {
		.profile = profile,
		.string_rows_plus_one = xcalloc(profile->strings.strings.count, sizeof(uint32_t)),
		.stack_rows = order_stacks(profile),
		/* Only we read the daemon's windows. */
		.allocations = container == CONTAINER_TEXT_SLABS
				       ? NULL
				       : firefox_list_allocations(profile),
	};

	firefox_list_unstated_series(profile, &writer.unstated_series);
	for (uint32_t series = 0; series < profile->series.count; series++)
		writer.is_derived[series] = profile_derives_series(profile, series);
	document_begin(&writer.document, sink, container);
	json_begin_object(writer.document.json, NULL);
	firefox_write_meta(&writer);
	firefox_write_tracks(&writer);
	firefox_write_own_key(&writer);
	firefox_write_tables(&writer);
	json_end_object(writer.document.json);
	vec_free(&writer.strings);
	vec_free(&writer.unstated_series);
	free(writer.string_rows_plus_one);
	free(writer.stack_rows);
	free(writer.allocations);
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
