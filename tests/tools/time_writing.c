/* time_writing IN OUT: prints the CPU time that saving a profile takes, in microseconds a sample.
 */
#include <time.h>

#include "format/format.h"

enum {
	MIN_WRITTEN_SAMPLES = 500000
};

static struct error *time_writing(const char *input, const char *output)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;
	size_t samples = 0, written = 0;

	TRY(profile_read(input, &profile));
	vec_for_each(thread, &profile->threads)
		samples += thread->samples.count;
	if (!samples)
		return error_new("%s has no samples", input);
	clock_t start = clock();

	for (; written < MIN_WRITTEN_SAMPLES; written += samples)
		TRY(output_write(profile, output));
	printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC * 1e6 / (double)written);
	return NULL;
}

int main(int argc, char **argv)
{
	struct error *error = argc == 3 ? time_writing(argv[1], argv[2])
					: error_usage("usage: %s IN OUT", argv[0]);

	return error ? error_report(error) : 0;
}
