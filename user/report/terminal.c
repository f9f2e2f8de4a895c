#include "report/terminal.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/text.h"
#include "base/units.h"

#define ENCODING "UTF-8"

enum {
	GAP = 2,
	NARROWEST_TEXT = 6,
	MS_PER_SECOND = 1000,
};

struct terminal terminal_at(FILE *out)
{
	struct winsize size;

	return (struct terminal){ out, ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col };
}

static size_t width_of(const char *text, size_t length)
{
	return u8_width((const uint8_t *)text, length, ENCODING);
}

/* The length in bytes of the longest start of `text` that is at most `width` cells wide. */
static size_t fitting_length(const char *text, size_t width)
{
	size_t length = 0, used = 0;

	while (text[length]) {
		size_t next = u8_strmblen((const uint8_t *)text + length);

		used += width_of(text + length, next);
		if (used > width)
			break;
		length += next;
	}
	return length;
}

void terminal_say(const struct terminal *terminal, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *raw = xvasprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *text = text_printable(raw);
	const char *rest = text;

	do {
		size_t length =
			fitting_length(rest, terminal->width > 1 ? terminal->width : SIZE_MAX);
		const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;

		if (space)
			length = space - rest;
		fprintf(terminal->out, "%.*s\n", (int)length, rest);
		rest += length + (space != NULL);
	} while (*rest);
}

struct number_text number_text(enum cell_kind kind, double number)
{
	struct number_text result = { "-" };
	bool is_change = kind >= CELL_CHANGE_MS;
	bool is_time = kind == CELL_MS || kind == CELL_CHANGE_MS;
	const char *sign = is_change && number > 0 ? "+" : "", *unit = "";
	int decimals = 0;

	if (!isfinite(number))
		return result;
	if (kind == CELL_SHARE || kind == CELL_CHANGE_SHARE) {
		/* Nearly all is not all. */
		number = number < 1 ? fmin(number * 100, 99.9) : number * 100;
		unit = "%";
		decimals = 1;
	} else if (kind == CELL_RATIO) {
		decimals = 2;
	} else if (kind == CELL_BYTES || kind == CELL_CHANGE_BYTES) {
		static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB" };
		size_t power = 0;

		for (; fabs(number) >= KIB && power + 1 < ARRAY_SIZE(units); power++)
			number /= KIB;
		unit = units[power];
		decimals = power > 0;
	} else if (is_time && fabs(number) >= MS_PER_SECOND) {
		number /= MS_PER_SECOND;
		unit = " s";
		decimals = 2;
	} else if (is_time) {
		unit = " ms";
		decimals = number != 0 && fabs(number) < 1 ? 3 : 1;
	}
	snprintf(result.text, sizeof(result.text), "%s%.*f%s", sign, decimals, number, unit);
	return result;
}

struct number_text amount_text(enum measure_unit unit, double amount)
{
	return number_text(amount_kind(unit), amount);
}

char *amount_phrase(struct measure_words measure, double amount)
{
	return xasprintf("%s%s %s", amount_text(measure.unit, amount).text,
			 measure.unit == UNIT_COUNT ? "" : " of", measure.amount);
}

/* One shown column: its heading, then its cells. */
struct strip {
	struct string_vec texts;
	size_t width;
	bool is_text;
};

struct strip_vec VEC_OF(struct strip);

static void strip_vec_free(struct strip_vec *strips)
{
	vec_for_each(strip, strips)
		string_vec_free(&strip->texts);
	vec_free(strips);
}

static void strip_add(struct strip *strip, const char *raw)
{
	char *text = text_printable(raw);
	size_t width = width_of(text, strlen(text));

	vec_push(&strip->texts, text);
	if (width > strip->width)
		strip->width = width;
}

static struct strip strip_of(const struct result_table *table, size_t column)
{
	enum cell_kind kind = table->columns[column].kind;
	struct strip strip = { .is_text = kind == CELL_TEXT };

	strip_add(&strip, table->columns[column].heading);
	for (size_t row = 0; row < result_row_count(table); row++) {
		union cell cell = result_row(table, row)[column];

		if (strip.is_text)
			strip_add(&strip, cell.text ?: "-");
		else
			strip_add(&strip, number_text(kind, cell.number).text);
	}
	return strip;
}

/* Takes a cell at a time from the widest text. The last, the name, may be twice as wide. */
static void narrow_to(struct strip_vec *strips, size_t width)
{
	size_t used = 0;

	vec_for_each(strip, strips) {
		if (strip->width > width)
			strip->width = width;
		used += GAP + strip->width;
	}
	for (; used > width; used--) {
		struct strip *widest = NULL;

		vec_for_each(strip, strips) {
			size_t claim = strip == vec_last(strips) ? strip->width / 2 : strip->width;

			if (strip->is_text && strip->width > NARROWEST_TEXT &&
			    (!widest || claim > widest->width))
				widest = strip;
		}
		if (!widest)
			return;
		widest->width--;
	}
}

/* Returns the cells used. Both ends are kept: a name's end, like a path's, tells the most. */
static size_t print_cut(FILE *out, const char *text, size_t width)
{
	size_t whole = width_of(text, strlen(text));

	if (whole <= width) {
		fputs(text, out);
		return whole;
	}
	size_t head_length = fitting_length(text, (width - 1) / 2);
	size_t head_width = width_of(text, head_length), room = width - 1 - head_width;
	const char *tail = text + fitting_length(text, whole - room - 1);

	tail += u8_strmblen((const uint8_t *)tail);
	fprintf(out, "%.*s…%s", (int)head_length, text, tail);
	return head_width + 1 + width_of(tail, strlen(tail));
}

static void print_line(FILE *out, const struct strip_vec *strips, size_t line)
{
	size_t padding = 0;

	vec_for_each(strip, strips) {
		const char *text = strip->texts.items[line];

		fprintf(out, "%*s", (int)padding + GAP, "");
		padding = 0;
		if (strip->is_text)
			padding = strip->width - print_cut(out, text, strip->width);
		else
			fprintf(out, "%*s", (int)strip->width, text);
	}
	fputc('\n', out);
}

void terminal_print_table(const struct terminal *terminal, const struct result_table *table)
{
	CLEANUP(strip_vec_free) struct strip_vec strips = { 0 };

	if (!result_row_count(table)) {
		if (table->note) {
			fputc('\n', terminal->out);
			terminal_say(terminal, "%s: %s", table->title, table->note);
		}
		return;
	}
	for (size_t column = 0; column < table->column_count; column++)
		if (table->columns[column].heading)
			vec_push(&strips, strip_of(table, column));
	if (terminal->width)
		narrow_to(&strips, terminal->width);
	fputc('\n', terminal->out);
	if (table->omitted_rows)
		terminal_say(terminal, "%s (%zu of %zu)", table->title, result_row_count(table),
			     result_row_count(table) + table->omitted_rows);
	else
		terminal_say(terminal, "%s", table->title);
	for (size_t line = 0; line <= result_row_count(table); line++)
		print_line(terminal->out, &strips, line);
	if (table->note)
		terminal_say(terminal, "%s", table->note);
}
