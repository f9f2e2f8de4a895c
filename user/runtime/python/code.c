#include "runtime/python/code.h"

#include <unistr.h>

#include "base/vec.h"

char *python_decode_string(struct bytes object, const struct python_layout *layout)
{
	struct reader reader = reader_at(object, layout->string_state);
	unsigned int state = reader_u16(&reader) >> layout->string_state_shift;
	size_t width = state & PYTHON_STRING_WIDTH;
	struct byte_vec text = { 0 };

	reader = reader_at(object, state & PYTHON_STRING_IS_ASCII ? layout->ascii_data
								  : layout->unicode_data);
	if (reader.failed || !(state & PYTHON_STRING_IS_COMPACT) ||
	    (width != 1 && width != 2 && width != 4))
		return NULL;
	while (reader_left(&reader)) {
		uint32_t character = 0;
		uint8_t encoded[4];

		reader_copy(&reader, &character, width);
		int size = character ? u8_uctomb(encoded, character, sizeof(encoded)) : 0;

		/* Python keeps each byte of a path that is not UTF-8 as half a surrogate pair. */
		if (size <= 0)
			size = u8_uctomb(encoded, 0xfffd, sizeof(encoded));
		vec_append(&text, encoded, size);
	}
	vec_push(&text, 0);
	return (char *)text.items;
}

/* An entry's first byte has this bit, its form in the next four, and its length in the last three.
 */
enum {
	ENTRY_START = 0x80,
	FORM_SAME_LINE = 10, /* and below; the next two advance by one and by two */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
};

/* Six bits a byte, lowest first, with the sign in the lowest bit. */
static int64_t read_line_step(struct reader *reader)
{
	uint64_t value = 0;

	for (unsigned int shift = 0, byte = 0x40; byte & 0x40 && shift < 36; shift += 6) {
		byte = reader_u8(reader);
		value |= (uint64_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11 on. Here and below, a line that is not positive stands for none. */
static int64_t line_by_locations(struct reader reader, int64_t line, uint32_t offset)
{
	for (uint64_t end = 0; reader_left(&reader);) {
		uint8_t byte = reader_u8(&reader), form = byte >> 3 & 15;

		if (!(byte & ENTRY_START))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_line_step(&reader);
		else if (form > FORM_SAME_LINE && form != FORM_NO_LINE)
			line += form - FORM_SAME_LINE;
		end += ((byte & 7) + 1ULL) * PYTHON_CODE_UNIT_BYTES;
		if (offset < end)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

/* In 3.10: pairs of a range's length, and the step to its line. */
static int64_t line_by_ranges(struct reader reader, int64_t line, uint64_t offset)
{
	for (uint64_t end = 0; reader_left(&reader) >= 2;) {
		end += reader_u8(&reader);
		int8_t step = (int8_t)reader_u8(&reader);

		line += step == INT8_MIN ? 0 : step;
		if (offset < end)
			return step == INT8_MIN ? 0 : line;
	}
	return 0;
}

/* In 3.9: pairs of steps, to where the next line begins and to its number. */
static int64_t line_by_starts(struct reader reader, int64_t line, uint32_t offset)
{
	for (uint64_t start = 0; reader_left(&reader) >= 2;) {
		start += reader_u8(&reader);
		if (start > offset)
			break;
		line += (int8_t)reader_u8(&reader);
	}
	return line;
}

uint32_t python_decode_line(struct bytes object, const struct python_layout *layout,
			    uint32_t first_line, uint32_t position)
{
	struct reader reader = reader_at(object, layout->bytes_data);
	int64_t line;

	if (reader.failed)
		return 0;
	if (position > INT32_MAX) /* it has yet to run an instruction */
		line = first_line;
	else if (layout->minor == 9)
		line = line_by_starts(reader, first_line, position);
	else if (layout->minor == 10)
		line = line_by_ranges(reader, first_line,
				      (uint64_t)position * PYTHON_CODE_UNIT_BYTES);
	else
		line = line_by_locations(reader, first_line, position);
	return line > 0 && line <= INT32_MAX ? line : 0;
}
