#include "record/progress.h"

#include <inttypes.h>

#include "base/clock.h"

static void show(const char *line)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r%s\033[K", line);
}

void progress_of_recording(int64_t elapsed_ns, const struct recorder_status *status)
{
	AUTO_FREE char *line = xasprintf("Recording: %" PRId64 " s, %zu processes, %" PRIu64
					 " samples, %" PRIu64 " lost. Ctrl-C saves.",
					 elapsed_ns / NS_PER_SECOND, status->process_count,
					 status->samples, status->lost_samples);

	show(line);
}

void progress_of_naming(const char *library, size_t done, size_t total)
{
	AUTO_FREE char *name = text_printable(library);
	AUTO_FREE char *line =
		xasprintf("Naming: %zu%%, %.30s. Ctrl-C hurries.", 100 * done / total, name);

	show(line);
}

void progress_clear(void)
{
	show("");
}
