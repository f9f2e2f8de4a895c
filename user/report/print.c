#include "report/print.h"

enum {
	/* Rises only if a key goes away or changes its meaning. */
	SCHEMA_VERSION = 1
};

static void put_row(struct json_writer *json, const struct result_table *table,
		    const union cell *row)
{
	json_begin_object(json, NULL);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct result_column *column = &table->columns[i];

		if (column->key && column->kind == CELL_TEXT)
			json_put_string(json, column->key, row[i].text);
		else if (column->key &&
			 (column->kind == CELL_SHARE || column->kind == CELL_CHANGE_SHARE))
			json_put_share(json, column->key, row[i].number);
		else if (column->key)
			json_put_double(json, column->key, row[i].number);
	}
	json_end_object(json);
}

void json_put_amount(struct json_writer *json, const char *stem, enum measure_unit unit,
		     double amount)
{
	AUTO_FREE char *key = xasprintf("%s_%s", stem, unit_key(unit));

	json_put_double(json, key, amount);
}

static struct error *print_json(FILE *out, struct report_summary summary,
				const struct result_vec *tables)
{
	struct sink sink = sink_to_file(fileno(out), COMPRESS_NONE);
	CLEANUP(json_writer_deinit) struct json_writer json;

	json_writer_init(&json, &sink, JSON_INDENTED);
	json_begin_object(&json, NULL);
	json_put_int(&json, "schema_version", SCHEMA_VERSION);
	json_begin_object(&json, "summary");
	summary.put_members(&json, summary.subject);
	json_end_object(&json);
	vec_for_each(table, tables) {
		json_begin_array(&json, table->key);
		for (size_t row = 0; row < result_row_count(table); row++)
			put_row(&json, table, result_row(table, row));
		json_end_array(&json);
	}
	json_end_object(&json);
	return sink_close(&sink) ? error_errno(sink.errno_value, "cannot write the report") : NULL;
}

struct error *print_report(const struct report_style *style, struct report_summary summary,
			   struct result_vec *tables)
{
	vec_for_each(table, tables) {
		result_follow_measure(table, summary.measure);
		result_sort(table, style->row_limit);
	}
	if (style->as_json)
		return print_json(style->terminal.out, summary, tables);
	summary.say(&style->terminal, summary.subject);
	vec_for_each(table, tables)
		terminal_print_table(&style->terminal, table);
	return NULL;
}
