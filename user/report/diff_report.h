/* A diff as text, as JSON or as a flame graph. docs/reading.md describes them. */
#pragma once

#include "report/diff.h"
#include "report/report.h"

struct error *diff_print(const struct diff *diff, const struct report_style *style);
struct error *diff_save_flame_graph(const struct diff *diff, const char *path);
