/*
 * The profile readers, of every format. What it accepts is also written, cut and merged, since
 * those trust what it has checked.
 */
#include "fuzz.h"

#include "format/format.h"
#include "profile/filter.h"
#include "profile/merge.h"

static void write_as(const struct profile *profile, const char *extension)
{
	CLEANUP(vec_free) struct byte_vec file = { 0 };

	if (output_encode(profile, extension, &file))
		abort();
}

static void merge_with_itself(const struct profile *profile)
{
	CLEANUP(merger_destroyp) struct merger *merger = merger_create();

	error_destroy(merger_add(merger, profile));
	error_destroy(merger_add(merger, profile));
	CLEANUP(profile_destroyp) struct profile *merged = merger_finish(merger);

	profile_merge_by_name(merged);
	write_as(merged, ".json");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;
	CLEANUP(error_destroyp)
	struct error *error = profile_read_bytes((struct bytes){ data, size }, &profile);

	if (error)
		return 0;
	int64_t third_ns = (profile->end_ns - profile->begin_ns) / 3;

	write_as(profile, ".pb.gz");
	write_as(profile, ".otlp");
	write_as(profile, ".folded");
	merge_with_itself(profile);
	profile_filter(profile, &(struct profile_filter){ third_ns, 2 * third_ns, true });
	write_as(profile, ".jslb");
	return 0;
}
