/* The outer object of every --json report, and tables within it. docs/reading.md has the schema. */
#pragma once

#include "base/error.h"
#include "codec/json_writer.h"
#include "report/result_table.h"

struct json_report {
	struct sink sink;
	struct json_writer json;
};

/* Opens the object. The caller adds members through `report->json`. */
void json_report_begin(struct json_report *report, FILE *out);
/* Adds each table as an array of objects, closes the object and releases the report. */
struct error *json_report_end(struct json_report *report, const struct result_vec *tables);
