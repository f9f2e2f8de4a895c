#include "app/command.h"
#include "record/record.h"

static struct error *run(int argc, char **argv, int *status)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };

	TRY(settings_from_arguments(&settings, SETTINGS_FOR_RECORD, argc, argv));
	return record(&settings, status);
}

const struct command command_record = { "record", "Record a command, or every process", run };
