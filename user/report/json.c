#include "report/json.h"

enum {
	/* Rises only if a key goes away or changes its meaning. */
	SCHEMA_VERSION = 1
};

void json_report_begin(struct json_report *report, FILE *out)
{
	report->sink = sink_to_file(fileno(out), COMPRESS_NONE);
	json_writer_init(&report->json, &report->sink, JSON_INDENTED);
	json_begin_object(&report->json, NULL);
	json_put_int(&report->json, "schema_version", SCHEMA_VERSION);
}

static void put_row(struct json_writer *json, const struct result_table *table,
		    const union cell *row)
{
	json_begin_object(json, NULL);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct result_column *column = &table->columns[i];

		if (column->key && column->kind == CELL_TEXT)
			json_put_string(json, column->key, row[i].text);
		else if (column->key)
			json_put_double(json, column->key, row[i].number);
	}
	json_end_object(json);
}

struct error *json_report_end(struct json_report *report, const struct result_vec *tables)
{
	vec_for_each(table, tables) {
		json_begin_array(&report->json, table->key);
		for (size_t row = 0; row < result_row_count(table); row++)
			put_row(&report->json, table, result_row(table, row));
		json_end_array(&report->json);
	}
	json_end_object(&report->json);
	json_writer_deinit(&report->json);
	int errno_value = sink_close(&report->sink);

	return errno_value ? error_errno(errno_value, "cannot write the report") : NULL;
}
