#include "profile/stalls.h"

#include "base/clock.h"
#include "profile/intervals.h"
#include "profile/spans.h"

bool marker_is_stall(const struct profile *profile, const struct profile_marker *marker)
{
	return marker->phase == MARKER_INTERVAL && marker->schema != NO_INDEX &&
	       profile_string_is(profile, profile->schemas.items[marker->schema].name,
				 STALL_MARKER);
}

struct span_vec thread_stalls(const struct profile *profile, const struct profile_thread *thread)
{
	struct span_vec stalls = { 0 };

	vec_for_each(marker, &thread->markers)
		if (marker_is_stall(profile, marker))
			vec_push(&stalls, (struct span){ marker->start_ns, marker->end_ns });
	spans_unite(&stalls);
	return stalls;
}

int64_t stalled_for_ns(const struct span_vec *stalls, int64_t time_ns)
{
	size_t i = PARTITION_POINT(at, stalls->count, stalls->items[at].end_ns < time_ns);

	return i < stalls->count && stalls->items[i].start_ns < time_ns
		       ? time_ns - stalls->items[i].start_ns
		       : 0;
}

static bool goes_on_in(const struct profile *profile, const struct profile_marker *earlier,
		       const struct profile_marker *later)
{
	string_id note = marker_text(profile, later, NULL);

	return note != NO_INDEX && later->start_ns - earlier->end_ns < NS_PER_MS &&
	       profile_string_is(profile, marker_text(profile, earlier, NULL), STALL_GOES_ON);
}

static void join_in_thread(struct profile *profile, struct profile_thread *thread)
{
	struct profile_marker *last = NULL;
	size_t kept = 0;

	vec_for_each(marker, &thread->markers) {
		bool is_stall = marker_is_stall(profile, marker);

		if (is_stall && last && goes_on_in(profile, last, marker)) {
			last->end_ns = marker->end_ns;
			if (profile_string_is(profile, marker_text(profile, marker, NULL),
					      STALL_BEGAN_EARLIER))
				profile->marker_values.items[last->first_value].string = NO_INDEX;
			continue;
		}
		thread->markers.items[kept] = *marker;
		last = is_stall ? &thread->markers.items[kept] : last;
		kept++;
	}
	thread->markers.count = kept;
}

void profile_join_stalls(struct profile *profile)
{
	vec_for_each(thread, &profile->threads)
		join_in_thread(profile, thread);
}
