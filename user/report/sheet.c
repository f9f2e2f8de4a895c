#include "report/sheet.h"

void sheet_deinit(struct sheet *sheet)
{
	vec_free(&sheet->cells);
	string_vec_free(&sheet->owned_texts);
}

void sheet_vec_free(struct sheet_vec *sheets)
{
	vec_for_each(sheet, sheets)
		sheet_deinit(sheet);
	vec_free(sheets);
}

struct sheet sheet_view(const struct sheet *sheet)
{
	struct sheet view = { sheet->key, sheet->title, sheet->columns, sheet->column_count };

	vec_append(&view.cells, sheet->cells.items, sheet->cells.count);
	return view;
}

const char *sheet_format(struct sheet *sheet, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vec_push(&sheet->owned_texts, xvasprintf(format, arguments));
	va_end(arguments);
	return *vec_last(&sheet->owned_texts);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sheet *sheet = context;
	const union cell *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; i < sheet->column_count && !order; i++)
		order = sheet->columns[i].kind == CELL_TEXT
				? strcmp(a[i].text ?: "", b[i].text ?: "")
				: COMPARE(b[i].number, a[i].number);
	return order;
}

void sheet_sort(struct sheet *sheet)
{
	if (sheet->cells.count)
		qsort_r(sheet->cells.items, sheet_row_count(sheet),
			sheet->column_count * sizeof(union cell), compare_rows, sheet);
}

void sheet_limit(struct sheet *sheet, size_t row_limit)
{
	if (!row_limit || sheet_row_count(sheet) <= row_limit)
		return;
	sheet->omitted_rows += sheet_row_count(sheet) - row_limit;
	sheet->cells.count = row_limit * sheet->column_count;
}
