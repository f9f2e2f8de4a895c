/* Debug files from the debuginfod servers in $DEBUGINFOD_URLS, through that library's own cache. */
#pragma once

#include "symbol/symbolizer.h"

/* Zero it apart from `options`. */
struct downloader {
	const struct symbolizer_options *options;
	struct debuginfod_client *client;
	int64_t deadline_ns;
	int64_t retry_after_ns; /* a server that was too slow once is not asked for every file */
};

void downloader_deinit(struct downloader *downloader);
/* `*out` stays NULL, with no error, if the options forbid it or no server has the file. */
struct error *downloader_fetch(struct downloader *downloader, const struct build_id *id,
			       struct object **out);
