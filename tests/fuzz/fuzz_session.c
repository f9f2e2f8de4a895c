/* The session reader. What it accepts must come out the same once written and read again. */
#include "fuzz.h"

#include "settings/session.h"

/* NULL if the text is refused. */
static char *effective(struct bytes text)
{
	CLEANUP(settings_deinit) struct settings settings;
	struct draft draft = { .settings = &settings };
	char *written;
	size_t length;

	settings_init(&settings, SETTINGS_FOR_RECORD);
	CLEANUP(error_destroyp)
	struct error *error = session_parse(&draft, "fuzz", text) ?: draft_finish(&draft);

	if (error)
		return NULL;
	FILE *out = open_memstream(&written, &length);

	if (session_write(&settings, out))
		abort();
	fclose(out);
	return written;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *first = effective((struct bytes){ data, size });

	if (!first)
		return 0;
	AUTO_FREE char *second = effective((struct bytes){ (uint8_t *)first, strlen(first) });

	if (!second || strcmp(first, second) != 0)
		abort();
	return 0;
}
