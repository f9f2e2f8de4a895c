/* The report on one profile, as text or as JSON. See docs/reading.md and docs/json.md. */
#pragma once

#include "profile/profile.h"
#include "report/print.h"

/* trend_report.h and survey_report.h print the last two. */
#define REPORT_SECTION_NAMES                                                                 \
	"processes, threads, self, total, tree, lines, ipc, labels, waits, wakers, stalls, " \
	"markers, slowest, timeline, memory, energy, quality, trend, triggers"

/* Adds the sections in a comma-separated list to a set, which is 0 at first. */
struct error *report_parse_sections(const char *list, uint32_t *sections);
/* Whether a set has any of the sections in such a list. */
bool report_has_section(uint32_t sections, const char *list);

/* An empty set of sections means all, or none if the style asks for groups. */
struct error *report_print(const struct profile *profile, uint32_t sections,
			   const struct report_style *style);

enum function_view {
	FUNCTION_CALLS, /* callers, callees and lines */
	FUNCTION_CODE,	/* source and instructions, from the files that the profile names */
};

/* `name` may be any part that fits only one name. */
struct error *report_print_function(const struct profile *profile, const char *name,
				    enum function_view view, const struct report_style *style);
