/*
 * A sheet is one table of a report. It holds values, not text, so that the terminal and --json
 * show the same figures. It borrows its columns and its texts, except those from sheet_format().
 */
#pragma once

#include "base/vec.h"

enum cell_kind {
	CELL_TEXT,
	CELL_INTEGER,
	CELL_MS,
	CELL_SHARE,	/* 1 is 100% */
	CELL_CHANGE_MS, /* these two show their sign */
	CELL_CHANGE_SHARE,
};

struct sheet_column {
	const char *key;     /* NULL: left out of JSON */
	const char *heading; /* NULL: left out of text */
	enum cell_kind kind;
};

/* A NULL text, or a number that is not finite, means "none". */
union cell {
	const char *text;
	double number;
};

#define TEXT(value) ((union cell){ .text = (value) })
#define NUMBER(value) ((union cell){ .number = (double)(value) })

struct sheet {
	const char *key;
	const char *title;
	const struct sheet_column *columns;
	size_t column_count;
	VEC(union cell) cells; /* row after row */
	size_t omitted_rows;
	bool is_unsorted; /* sheet_limit() then sorts, and only the rows that stay */
	struct string_vec owned_texts;
};

struct sheet_vec VEC_OF(struct sheet);

#define SHEET_INIT(key_, title_, columns_)      \
	((struct sheet){ .key = (key_),         \
			 .title = (title_),     \
			 .columns = (columns_), \
			 .column_count = ARRAY_SIZE(columns_) })

void sheet_deinit(struct sheet *sheet);
void sheet_vec_free(struct sheet_vec *sheets);
/* A sheet with the same rows, which borrows their texts. */
struct sheet sheet_view(const struct sheet *sheet);

/* Adds a row: one TEXT() or NUMBER() for each column. */
#define sheet_add(sheet, ...)                                        \
	do {                                                         \
		const union cell row_[] = { __VA_ARGS__ };           \
		vec_append(&(sheet)->cells, row_, ARRAY_SIZE(row_)); \
	} while (0)

/* A text that lasts as long as the sheet. */
const char *sheet_format(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2);

static inline size_t sheet_row_count(const struct sheet *sheet)
{
	return sheet->cells.count / sheet->column_count;
}

static inline const union cell *sheet_row(const struct sheet *sheet, size_t row)
{
	return sheet->cells.items + row * sheet->column_count;
}

/* Sorts by the first column, then the second and so on: numbers falling, texts rising. */
void sheet_sort(struct sheet *sheet);
/* Drops all but the first rows. A limit of 0 keeps all. */
void sheet_limit(struct sheet *sheet, size_t row_limit);
