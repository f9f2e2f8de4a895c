/* Printing a report's summary and tables, as text or as JSON. docs/json.md has the schema. */
#pragma once

#include "base/error.h"
#include "codec/json_writer.h"
#include "report/terminal.h"

struct report_style {
	struct terminal terminal;
	bool as_json;
	size_t row_limit; /* of each table; 0 for none */
	bool inverts_tree;
	const struct string_vec *symbol_directories; /* for --annotate; may be NULL */
	bool lacks_markers;    /* unless their sections were asked for, as the range is long */
	const char *group_key; /* the attribute to add up by, or NULL */
	bool is_merged;	       /* by name, so that a process is no longer one run of a program */
};

/* What comes before the tables. Both functions are given `subject`. */
struct report_summary {
	const void *subject;
	void (*say)(const struct terminal *terminal, const void *subject);
	void (*put_members)(struct json_writer *json, const void *subject);
	struct measure_words measure; /* which the tables follow */
};

/* Under the key STEM_ms, STEM_bytes or STEM_count. */
void json_put_amount(struct json_writer *json, const char *stem, enum measure_unit unit,
		     double amount);

/* Sorts the tables, and cuts them to the limit. */
struct error *print_report(const struct report_style *style, struct report_summary summary,
			   struct result_vec *tables);
