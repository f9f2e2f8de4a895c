/* Where `report` gets its profiles: from files, or from ranges of a store. */
#pragma once

#include "app/store_options.h"
#include "app/symbol_options.h"
#include "report/change.h"
#include "report/report.h"

struct report_source {
	/* From the command line. */
	struct store_request store;
	const char *config_path, *split;
	const char *names[SIDE_COUNT]; /* of files, or of ranges */
	size_t name_count;
	const char *paths[SIDE_COUNT]; /* if set, where the files of those names are read */
	struct profile_filter filter;
	struct symbol_request symbols;

	size_t side_count;
	struct settings settings;
	struct store_query queries[SIDE_COUNT];
	struct string_vec owned_names;
};

static inline bool report_source_is_store(const struct report_source *source)
{
	return source->store.directory || source->config_path;
}

/* After parsing: checks the flags, and works out the ranges of one side or of both. */
struct error *report_source_prepare(struct report_source *source, bool is_diff);
void report_source_deinit(struct report_source *source);

/* Yields a side, filtered. Of a store it keeps only what these sections and this key need. */
struct error *report_source_load(const struct report_source *source, int side, uint32_t sections,
				 const char *group_key, struct profile **profile);
/* Call trend_deinit() after a failure too. */
struct error *report_source_trend(const struct report_source *source, struct trend_request request,
				  struct trend *trend);
