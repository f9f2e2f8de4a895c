#include "runtime/python/code.h"

#include <unistr.h>

#include "base/vec.h"

char *python_decode_string(struct bytes object, const struct python_layout *layout)
{
	struct reader reader = reader_at(object, PYTHON_STRING_STATE);
	uint8_t state = reader_u8(&reader);
	size_t width = state >> PYTHON_STRING_WIDTH_SHIFT & 7;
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

uint32_t python_decode_line(struct bytes object, int32_t first_line, uint32_t offset)
{
	struct reader reader = reader_at(object, PYTHON_BYTES_DATA);
	int64_t line = first_line;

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
			return form != FORM_NO_LINE && line > 0 && line <= INT32_MAX ? line : 0;
	}
	return 0;
}
