#include "format/folded/folded.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "format/untimed.h"

static struct bytes trimmed(struct bytes text)
{
	while (text.size && isspace(text.data[text.size - 1]))
		text.size--;
	while (text.size && isspace(*text.data))
		text = (struct bytes){ text.data + 1, text.size - 1 };
	return text;
}

/* Takes the text up to the next of these separators, and that too. */
static struct bytes take_until(struct reader *reader, uint8_t separator, uint8_t other)
{
	const uint8_t *start = reader->bytes.data + reader->offset;
	size_t length = 0;

	while (length < reader_left(reader) && start[length] != separator && start[length] != other)
		length++;
	reader->offset += length + (length < reader_left(reader));
	return trimmed((struct bytes){ start, length });
}

/* The next line that is neither blank nor a comment; empty at the end. */
static struct bytes next_line(struct reader *reader)
{
	while (reader_left(reader)) {
		struct bytes line = take_until(reader, '\n', '\r');

		if (line.size && *line.data != '#')
			return line;
	}
	return (struct bytes){ 0 };
}

/* Takes the weight off the end of a line. Not a number if there is none. */
static double take_weight(struct bytes *line)
{
	size_t start = line->size;

	while (start && isdigit(line->data[start - 1]))
		start--;
	if (!start || start == line->size || !isblank(line->data[start - 1]))
		return NAN;
	AUTO_FREE char *digits = xstrndup((const char *)line->data + start, line->size - start);

	line->size = start;
	return strtod(digits, NULL);
}

bool folded_sniff(struct bytes start)
{
	struct reader reader = { start };
	struct bytes line = next_line(&reader);

	return line.size && !memchr(line.data, 0, line.size) &&
	       (memchr(line.data, ';', line.size) || !isnan(take_weight(&line)));
}

static string_id next_name(struct profile *profile, struct reader *names)
{
	struct bytes name = take_until(names, ';', ';');

	return string_table_intern_bytes(&profile->strings, (const char *)name.data, name.size);
}

static struct error *read_line(struct untimed *untimed, struct bytes line)
{
	struct profile *profile = untimed->profile;
	double weight = take_weight(&line);
	struct reader names = { line };
	struct profile_sample sample = { .stack = NO_INDEX };

	if (isnan(weight))
		return error_new(
			"it does not end in a space and a whole number, as folded stacks do");
	struct untimed_owner owner = { next_name(profile, &names), .thread = NO_INDEX };

	/* A name that stands alone is the frame too. */
	if (!reader_left(&names))
		names.offset = 0;
	while (reader_left(&names)) {
		const char *name = profile_string(profile, next_name(profile, &names));
		uint8_t category = untimed_category(name);
		uint32_t frame = profile_add_label_frame(profile, name, category, 0);

		sample.stack =
			profile_add_stack(profile, (struct profile_stack){ sample.stack, frame });
		sample.series = category == CATEGORY_IDLE ? SERIES_WAIT : SERIES_CPU;
	}
	uint64_t count = (uint64_t)fmin(weight, 0x1p63);

	return untimed_add(untimed, owner, sample, (unsigned __int128)count * NS_PER_MS, count);
}

/* Of the line that starts at this offset. */
static size_t line_number(struct bytes text, size_t offset)
{
	size_t number = 1;

	for (size_t i = 0; i < offset; i++)
		number +=
			text.data[i] == '\n' || (text.data[i] == '\r' && text.data[i + 1] != '\n');
	return number;
}

struct error *folded_read(struct source *source, struct profile *empty)
{
	CLEANUP(vec_free) struct byte_vec file = { 0 };
	CLEANUP(untimed_deinit) struct untimed untimed;

	untimed_init(&untimed, empty);
	empty->interval_ns = NS_PER_MS;
	empty->title = profile_intern(empty, "Folded stacks");
	TRY(source_read_all(source, &file));
	struct reader text = { { file.items, file.count } };

	for (struct bytes line; (line = next_line(&text)).size;) {
		struct error *error = read_line(&untimed, line);

		if (error)
			return error_wrap(error, "line %zu",
					  line_number(text.bytes, line.data - file.items));
	}
	untimed_finish(&untimed, 0);
	profile_add_text_fact(empty, ADVICE_SECTION, "Unit",
			      "Folded stacks have no unit, so a weight of 1 is shown as 1 ms.");
	return NULL;
}
