/* Points in time as people type them. */
#pragma once

#include "base/error.h"

struct date_context {
	int64_t now_unix_ns;
	/* A time of day is the first after this; if this is 0, the latest that has passed. */
	int64_t after_unix_ns;
};

/*
 * `2026-01-31T03:12:00Z`; in local time `2026-01-31 03:12`, `2026-01-31` and `03:12`; `now`, `-15m`
 * and `15m ago`. A local time that the clocks skipped or repeated is a usage error.
 */
struct error *parse_date(const char *text, struct date_context context, int64_t *unix_ns);
/* In local time, with its offset. The caller frees it. */
char *spell_date(int64_t unix_ns);
