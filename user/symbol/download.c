#include "symbol/download.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/late_library.h"
#include "base/user.h"

#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"
#define debuginfod_begin LATE_FUNCTION(DEBUGINFOD_LIBRARY, debuginfod_begin)
#define debuginfod_end LATE_FUNCTION(DEBUGINFOD_LIBRARY, debuginfod_end)
#define debuginfod_find_debuginfo LATE_FUNCTION(DEBUGINFOD_LIBRARY, debuginfod_find_debuginfo)
#define debuginfod_get_user_data LATE_FUNCTION(DEBUGINFOD_LIBRARY, debuginfod_get_user_data)
#define debuginfod_set_progressfn LATE_FUNCTION(DEBUGINFOD_LIBRARY, debuginfod_set_progressfn)
#define debuginfod_set_user_data LATE_FUNCTION(DEBUGINFOD_LIBRARY, debuginfod_set_user_data)

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_SECOND)
#define RETRY_INTERVAL_NS (600 * NS_PER_SECOND)

static bool is_hurried(const struct downloader *downloader)
{
	return downloader->options->hurry && *downloader->options->hurry;
}

static int should_give_up(debuginfod_client *client, long done __attribute__((unused)),
			  long total __attribute__((unused)))
{
	const struct downloader *downloader = debuginfod_get_user_data(client);

	return is_hurried(downloader) || clock_ns(CLOCK_MONOTONIC) >= downloader->deadline_ns;
}

/* The cache lies under $HOME, which sudo may or may not have changed. */
static struct user cache_owner(void)
{
	struct user user = invoking_user();
	struct stat home;

	if (stat(getenv("HOME") ?: "/", &home) == 0 && home.st_uid == user.uid)
		return user;
	return (struct user){ geteuid(), getegid() };
}

static struct error *start_client(struct downloader *downloader)
{
	if (!*(getenv(DEBUGINFOD_URLS_ENV_VAR) ?: ""))
		return error_new("debuginfod has no server to ask; set " DEBUGINFOD_URLS_ENV_VAR
				 ", and keep it through sudo with --preserve-env");
	TRY(late_library_load(DEBUGINFOD_LIBRARY));
	downloader->client = debuginfod_begin();
	if (!downloader->client)
		return error_new("cannot start the debuginfod client");
	debuginfod_set_user_data(downloader->client, downloader);
	debuginfod_set_progressfn(downloader->client, should_give_up);
	return NULL;
}

static struct error *download(struct downloader *downloader, const struct build_id *id,
			      struct object **out)
{
	AS_USER(cache_owner());
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd =
		debuginfod_find_debuginfo(downloader->client, id->bytes, id->size, &path);
	CLEANUP(object_unrefp) struct object *file = NULL;

	if (fd < 0 && clock_ns(CLOCK_MONOTONIC) >= downloader->deadline_ns) {
		downloader->retry_after_ns = downloader->deadline_ns + RETRY_INTERVAL_NS;
		return error_new("debuginfod did not deliver within its time limit");
	}
	if (fd < 0)
		return fd == -ENOENT ? NULL : error_errno(-fd, "debuginfod failed");
	TRY(object_open(fd, path, &file));
	if (!build_id_equal(&file->build_id, id))
		return error_new("%s, from debuginfod, belongs to another build", path);
	*out = TAKE(file);
	return NULL;
}

struct error *downloader_fetch(struct downloader *downloader, const struct build_id *id,
			       struct object **out)
{
	const struct symbolizer_options *options = downloader->options;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!options->use_debuginfod || !id->size || is_hurried(downloader) ||
	    now_ns < downloader->retry_after_ns)
		return NULL;
	if (!downloader->client)
		TRY(start_client(downloader));
	downloader->deadline_ns = now_ns + (options->debuginfod_timeout_ns ?: DEFAULT_TIMEOUT_NS);
	return download(downloader, id, out);
}

void downloader_deinit(struct downloader *downloader)
{
	if (downloader->client)
		debuginfod_end(downloader->client);
	downloader->client = NULL;
}
