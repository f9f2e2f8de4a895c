/* `plumbline compact`: does at once what a daemon does to its store little by little. */
#include "app/command.h"
#include "app/stored_option.h"
#include "report/terminal.h"
#include "settings/help.h"
#include "settings/settings.h"
#include "store/upkeep.h"

struct request {
	const char *directory, *config_path, *thin_after;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	return store_option(key == 'c' ? STORED_IN(struct request, config_path) : key, argument,
			    state);
}

static struct error *compact(struct store_settings settings)
{
	CLEANUP(store_deinit) struct store store;

	store_init(&store, STORE_OF_WINDOWS, settings);
	TRY(store_open(&store));
	int64_t before_bytes = store.size_bytes;

	store.spares_old_files = true;
	while (store_tend(&store))
		;
	printf("%s took %s, and now takes %s.\n", settings.directory,
	       number_text(CELL_BYTES, (double)before_bytes).text,
	       number_text(CELL_BYTES, (double)store.size_bytes).text);
	return store.upkeep_fault.is_active ? error_new("not all of the store is packed") : NULL;
}

/* clang-format off */
static const char help[] =
	"Pack a store's windows, and repair its summaries. No window is deleted." HELP_EXAMPLES
	HELP_EXAMPLE("Make a copy of a store smaller", "plumbline compact --store ./store")
	"\vA daemon does the same by itself, so this is for a store that none is using.";
/* clang-format on */

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_option options[] = {
		{ "config", 'c', "FILE", 0, "The daemon's session file" },
		{ "store", STORED_IN(struct request, directory), "DIR", 0,
		  "The store, if -c does not name it" },
		{ "thin-after", STORED_IN(struct request, thin_after), "DURATION", 0,
		  "Keep only the totals of each window that is older than this" },
		{ 0 },
	};
	static const struct argp argp = { options, parse_option, "--store DIR", help };
	struct request request = { 0 };
	CLEANUP(settings_deinit) struct settings settings = { 0 };

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	if (request.config_path)
		TRY(settings_from_file(&settings, request.config_path));
	else
		settings_init(&settings, SETTINGS_FOR_DAEMON);
	struct store_settings store = settings.continuous.store;

	store.directory = (char *)request.directory ?: store.directory;
	if (!store.directory)
		return error_usage("name the store with --store, or with -c a file that has one");
	if (access(store.directory, F_OK))
		return error_errno(errno, "cannot read the store %s", store.directory);
	store.pack_ns = store.pack_ns ?: NS_PER_HOUR;
	/* Detail is dropped only where a file or a flag asks for it. */
	store.thin_after_ns = request.config_path ? store.thin_after_ns : 0;
	if (request.thin_after)
		TRY(error_wrap(parse_duration(request.thin_after, &store.thin_after_ns),
			       "--thin-after"));
	return compact(store);
}

const struct command command_compact = {
	.name = "compact",
	.summary = "Pack a store that no daemon is using",
	.run = run,
	.handles_only_profiles = true,
};
