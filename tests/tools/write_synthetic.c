/* write_synthetic SEED SAMPLES plain|hostile FILE...: saves a made-up profile in any format. */
#include "../unit/support/synthetic.h"
#include "format/format.h"

int main(int argc, char **argv)
{
	if (argc < 5)
		return error_report(
			error_usage("usage: %s SEED SAMPLES plain|hostile FILE...", argv[0]));
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){
		.seed = strtoull(argv[1], NULL, 10),
		.sample_count = strtoul(argv[2], NULL, 10),
		.has_hostile_names = strcmp(argv[3], "hostile") == 0,
	});

	for (int i = 4; i < argc; i++) {
		struct error *error = output_write(profile, argv[i]);

		if (error)
			return error_report(error);
	}
	return 0;
}
