/* write_synthetic SEED SAMPLES plain|hostile|bytes FILE...: saves a made-up profile. */
#include "../unit/support/synthetic.h"
#include "format/format.h"

/* Each sample of the first thread gets a twin in a new measure: 3 GB at number 1, and so on. */
static void measure_bytes(struct profile *profile)
{
	struct sample_vec *samples = &profile->threads.items[0].samples;

	profile->measure = profile_add_series(
		profile, (struct profile_series){ profile_intern(profile, "allocated"),
						  profile_intern(profile, "bytes") });
	for (size_t i = 1, count = samples->count; i < count; i++)
		vec_push(samples,
			 (struct profile_sample){
				 samples->items[i].time_ns, i * 3000000000, .count = 2,
				 .stack = samples->items[i].stack, .series = profile->measure,
				 .attributes = profile_set_attribute(
					 profile, NO_ATTRIBUTES, "kind",
					 profile_intern(profile, i % 2 ? "odd" : "even")) });
	profile_sort_samples(samples);
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return error_report(
			error_usage("usage: %s SEED SAMPLES plain|hostile|bytes FILE...", argv[0]));
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){
		.seed = strtoull(argv[1], NULL, 10),
		.sample_count = strtoul(argv[2], NULL, 10),
		.has_hostile_names = strcmp(argv[3], "hostile") == 0,
	});

	if (strcmp(argv[3], "bytes") == 0)
		measure_bytes(profile);
	for (int i = 4; i < argc; i++) {
		struct error *error = output_write(profile, argv[i]);

		if (error)
			return error_report(error);
	}
	return 0;
}
