#include "profile/spans.h"

#include <sys/param.h>

bool marker_is_machine_wide(const struct profile *profile, const struct profile_marker *marker)
{
	if (marker->phase != MARKER_INTERVAL)
		return false;
	if (marker->schema == NO_INDEX)
		return profile_string_is(profile, marker->name, GAP_MARKER);
	return profile_string_is(profile, profile->schemas.items[marker->schema].name, LOSS_SCHEMA);
}

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->start_ns, ((const struct span *)b)->start_ns);
}

void spans_unite(struct span_vec *spans)
{
	size_t kept = 0;

	vec_sort(spans, compare_spans);
	vec_for_each(span, spans) {
		if (kept && span->start_ns <= spans->items[kept - 1].end_ns)
			spans->items[kept - 1].end_ns =
				MAX(spans->items[kept - 1].end_ns, span->end_ns);
		else
			spans->items[kept++] = *span;
	}
	spans->count = kept;
}

struct span_vec profile_marked_spans(const struct profile *profile, const char *name)
{
	struct span_vec spans = { 0 };

	vec_for_each(thread, &profile->threads)
		vec_for_each(marker, &thread->markers)
			if (marker_is_machine_wide(profile, marker) &&
			    marker->end_ns >= marker->start_ns &&
			    profile_string_is(profile, marker->name, name))
				vec_push(&spans, (struct span){ marker->start_ns, marker->end_ns });
	spans_unite(&spans);
	return spans;
}

void profile_clip_gaps(struct profile *profile)
{
	vec_for_each(gap, &profile->gaps)
		*gap = (struct span){ MAX(gap->start_ns, profile->begin_ns),
				      MIN(gap->end_ns, profile->end_ns) };
	vec_keep(gap, &profile->gaps, gap->end_ns > gap->start_ns);
}
