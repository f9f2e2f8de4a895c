/* The flags that name a store and a range of time, for the commands that ask one. */
#pragma once

#include <argp.h>

#include "settings/settings.h"
#include "store/query.h"

#define STORE_TIME_HELP                                                                    \
	"In a store, a TIME is 2026-01-31T03:12:00Z, in local time '2026-01-31 03:12' or " \
	"03:12, or counted back from now, as -15m or '15m ago'."

/* As they were typed; each may be NULL. */
struct store_request {
	const char *directory, *from, *to, *last;
};

/* A child parser, whose input is a zeroed request. */
extern const struct argp store_argp;

/* Sets the query's store and times. The daemon's settings name the store if the flags do not. */
struct error *store_request_prepare(const struct store_request *request,
				    const struct settings *settings, struct store_query *query);
/* Sets the query's times from FROM..TO, of which either may be left out. */
struct error *store_parse_range(const char *text, struct store_query *query);
