#include "store/joiner.h"

#include <sys/param.h>

#include "format/format.h"

bool piece_cut(struct profile *piece, const struct profile_filter *tasks, int64_t from_ns,
	       int64_t to_ns)
{
	struct profile_filter filter = tasks ? *tasks : (struct profile_filter){ 0 };
	int64_t length_ns = piece->end_ns - piece->begin_ns;

	if (from_ns >= length_ns || to_ns <= 0)
		return false;
	filter.from_ns = MAX(from_ns, 0);
	filter.to_ns = to_ns;
	filter.has_to = to_ns < length_ns;
	profile_filter(piece, &filter);
	return true;
}

struct error *joiner_add(struct joiner *joiner, struct profile *profile, int64_t from_ns,
			 int64_t to_ns)
{
	if (!piece_cut(profile, joiner->tasks, from_ns, to_ns))
		return NULL;
	joiner->merger = joiner->merger ?: merger_create();
	return merger_add(joiner->merger, profile);
}

struct error *joiner_add_encoded(struct joiner *joiner, struct bytes encoded, int64_t skip_ns)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	TRY(profile_read_bytes(encoded, &profile));
	return joiner_add(joiner, profile, skip_ns, INT64_MAX);
}

struct profile *joiner_finish(struct joiner *joiner)
{
	CLEANUP(merger_destroyp) struct merger *merger = TAKE(joiner->merger);

	return merger ? merger_finish(merger) : NULL;
}

void joiner_deinit(struct joiner *joiner)
{
	merger_destroyp(&joiner->merger);
}
