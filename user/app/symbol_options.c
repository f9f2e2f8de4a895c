#include "app/symbol_options.h"

#include <errno.h>
#include <unistd.h>

#include "format/format.h"
#include "resolve/later.h"

enum {
	KEY_SYMBOL_DIR = 0x5000,
	KEY_DEBUGINFOD,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct symbol_request *request = state->input;

	if (key == KEY_DEBUGINFOD)
		request->uses_debuginfod = true;
	else if (key == KEY_SYMBOL_DIR)
		vec_push(&request->directories, xstrdup(argument));
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "symbol-dir", KEY_SYMBOL_DIR, "DIR", 0, "From the debug files here; may repeat" },
	{ "debuginfod", KEY_DEBUGINFOD, NULL, 0, "From the servers in DEBUGINFOD_URLS" },
	{ 0 },
};

const struct argp symbol_argp = { options, parse_option };

struct error *name_as_asked(struct profile *profile, const char *source,
			    const struct symbol_request *request)
{
	vec_for_each(directory, &request->directories)
		if (access(*directory, X_OK))
			return error_errno(errno, "cannot use --symbol-dir %s", *directory);
	if (!request->directories.count && !request->uses_debuginfod)
		return NULL;
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){
		SYMBOL_DETAIL_LINES, &request->directories, request->uses_debuginfod });

	if (!resolve_later(profile, symbolizer))
		warning("no debug file adds to the names in %s; `plumbline report --show quality` "
			"lists the build ids that lack them",
			source);
	return NULL;
}

struct error *read_and_name(const char *path, const struct symbol_request *request,
			    struct profile **profile)
{
	TRY(profile_read(path, profile));
	return name_as_asked(*profile, path, request);
}

void symbol_request_deinit(struct symbol_request *request)
{
	string_vec_free(&request->directories);
}
