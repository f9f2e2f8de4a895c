/*
 * One table of a report. It holds values, not text, so that the terminal and --json
 * show the same figures. It borrows its columns and its texts, except those from result_format().
 */
#pragma once

#include "base/vec.h"
#include "profile/measure.h"

enum cell_kind {
	CELL_TEXT,
	CELL_INTEGER,
	CELL_MS,
	CELL_BYTES,
	CELL_RATIO,	/* a plain number with two decimals */
	CELL_SHARE,	/* 1 is 100% */
	CELL_CHANGE_MS, /* these show their sign */
	CELL_CHANGE_BYTES,
	CELL_CHANGE_INTEGER,
	CELL_CHANGE_SHARE,
};

/* How a column, which is declared for CPU time, depends on the measure. */
enum column_role {
	COLUMN_FIXED,
	COLUMN_MEASURED,  /* its unit, its key's `_ms` and any "CPU" in its heading follow it */
	COLUMN_OF_TIME,	  /* left out unless the measure is a time */
	COLUMN_OF_OTHERS, /* left out if it is a time, else as COLUMN_MEASURED */
};

struct result_column {
	const char *key;     /* NULL: left out of JSON */
	const char *heading; /* NULL: left out of text */
	enum cell_kind kind;
	enum column_role role;
};

/* A NULL text, or a number that is not finite, means "none". */
union cell {
	const char *text;
	double number;
};

#define TEXT(value) ((union cell){ .text = (value) })
#define NUMBER(value) ((union cell){ .number = (double)(value) })

struct result_table {
	const char *key;
	const char *title;
	const struct result_column *columns;
	size_t column_count;
	VEC(union cell) cells; /* row after row */
	size_t omitted_rows;
	struct string_vec owned_texts;
	struct result_column *owned_columns;
	bool is_arranged; /* its maker has put the rows in order, and applied the limit */
	const char *note; /* follows the rows; may be NULL */
};

struct result_vec VEC_OF(struct result_table);

#define RESULT_TABLE_INIT(key_, title_, columns_)      \
	((struct result_table){ .key = (key_),         \
				.title = (title_),     \
				.columns = (columns_), \
				.column_count = ARRAY_SIZE(columns_) })

void result_deinit(struct result_table *table);
void result_vec_free(struct result_vec *tables);
/* A table with the same rows, which borrows their texts. */
struct result_table result_view(const struct result_table *table);

/* The kind of cell that holds an amount in this unit. */
enum cell_kind amount_kind(enum measure_unit unit);
/* Gives the columns, and the title, the measure's unit and name. Call it once. */
void result_follow_measure(struct result_table *table, struct measure_words measure);

/* Adds a row: one TEXT() or NUMBER() for each column. */
#define result_add(table, ...)                                       \
	do {                                                         \
		const union cell row_[] = { __VA_ARGS__ };           \
		vec_append(&(table)->cells, row_, ARRAY_SIZE(row_)); \
	} while (0)

/* A text that lasts as long as the table. */
const char *result_format(struct result_table *table, const char *format, ...) PRINTF_LIKE(2);

static inline size_t result_row_count(const struct result_table *table)
{
	return table->cells.count / table->column_count;
}

static inline const union cell *result_row(const struct result_table *table, size_t row)
{
	return table->cells.items + row * table->column_count;
}

/*
 * Sorts by the first column, then the second and so on: numbers falling, texts rising. Only the
 * first rows stay, unless the limit is 0. A table that is arranged stays as it is.
 */
void result_sort(struct result_table *table, size_t row_limit);
