#include "profile/intervals.h"

#include <sys/param.h>

#include "profile/spans.h"

static bool is_listed(const char *name, const char *const *list)
{
	while (*list && strcmp(*list, name) != 0)
		list++;
	return *list;
}

bool marker_is_routine(const struct profile *profile, const struct profile_marker *marker)
{
	static const char *const schemas[] = { "Blocked",      "Runnable", "Wakeup",	"Awake",
					       PROCESS_MARKER, "Exit",	   LOSS_SCHEMA, NULL };
	static const char *const plain[] = { "Thread start", "Thread exit", GAP_MARKER, NULL };

	if (marker->schema == NO_INDEX)
		return is_listed(profile_string(profile, marker->name), plain);
	return is_listed(profile_string(profile, profile->schemas.items[marker->schema].name),
			 schemas);
}

string_id marker_text(const struct profile *profile, const struct profile_marker *marker,
		      const char *key)
{
	if (marker->schema == NO_INDEX)
		return NO_INDEX;
	const struct marker_schema *schema = &profile->schemas.items[marker->schema];

	for (size_t i = 0; i < schema->fields.count; i++)
		if (schema->fields.items[i].kind == FIELD_STRING &&
		    (!key || profile_string_is(profile, schema->fields.items[i].key, key)))
			return profile->marker_values.items[marker->first_value + i].string;
	return NO_INDEX;
}

struct ranked_marker_vec profile_rank_intervals(const struct profile *profile)
{
	struct ranked_marker_vec ranked = { 0 };

	vec_for_each(thread, &profile->threads) {
		vec_for_each(marker, &thread->markers) {
			if (thread->is_cpu_track || marker->phase != MARKER_INTERVAL ||
			    marker->end_ns < marker->start_ns ||
			    marker_is_machine_wide(profile, marker))
				continue;
			uint64_t length_ns = (uint64_t)marker->end_ns - marker->start_ns;
			uint64_t order = (uint64_t)marker_is_routine(profile, marker) << 63 |
					 (INT64_MAX - MIN(length_ns, INT64_MAX));

			vec_push(&ranked, (struct ranked_marker){ order, thread, marker });
		}
	}
	if (ranked.count)
		sort_by_leading_u64(ranked.items, ranked.count, sizeof(*ranked.items));
	return ranked;
}
