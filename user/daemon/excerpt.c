#include "daemon/excerpt.h"

#include <sys/param.h>

#include "output/read.h"

struct error *excerpt_add(struct excerpt *excerpt, struct profile *profile, int64_t from_ns,
			  int64_t to_ns)
{
	struct profile_filter filter = { 0 };
	int64_t length_ns = profile->end_ns - profile->begin_ns;

	if (from_ns >= length_ns || to_ns <= 0)
		return NULL;
	if (excerpt->tasks)
		filter = *excerpt->tasks;
	filter.from_ns = MAX(from_ns, 0);
	filter.to_ns = to_ns;
	filter.has_to = to_ns < length_ns;
	profile_filter(profile, &filter);
	excerpt->merger = excerpt->merger ?: merger_create();
	return merger_add(excerpt->merger, profile);
}

struct error *excerpt_add_encoded(struct excerpt *excerpt, struct bytes encoded, int64_t skip_ns)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	TRY(profile_read_bytes(encoded, &profile));
	return excerpt_add(excerpt, profile, skip_ns, INT64_MAX);
}

struct profile *excerpt_finish(struct excerpt *excerpt)
{
	CLEANUP(merger_destroyp) struct merger *merger = TAKE(excerpt->merger);

	return merger ? merger_finish(merger) : NULL;
}

void excerpt_deinit(struct excerpt *excerpt)
{
	merger_destroyp(&excerpt->merger);
}
