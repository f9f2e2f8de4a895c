/* Tables and sentences as text that fits a terminal. Control characters are shown, not obeyed. */
#pragma once

#include "report/result_table.h"

struct terminal {
	FILE *out;
	size_t width; /* in character cells; 0 for no limit */
};

/* As wide as the terminal at `out`; with no limit if `out` is a file or a pipe. */
struct terminal terminal_at(FILE *out);

/* One paragraph, broken at spaces. */
void terminal_say(const struct terminal *terminal, const char *format, ...) PRINTF_LIKE(2);
/* A blank line, the title, the rows and the note, if any. Long texts are cut in the middle. */
void terminal_print_table(const struct terminal *terminal, const struct result_table *table);

struct number_text {
	char text[32];
};

/* "12.5 ms", "+3.0%". In a call's arguments, `number_text(...).text` lasts for that call. */
struct number_text number_text(enum cell_kind kind, double number);
struct number_text amount_text(enum measure_unit unit, double amount);
/* "2.00 s of CPU", "512 page-faults". The caller frees it. */
char *amount_phrase(struct measure_words measure, double amount);
