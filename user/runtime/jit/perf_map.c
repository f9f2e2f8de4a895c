/* A perf map has a line "START SIZE NAME" for each piece of code, with numbers in hexadecimal. */
#include <ctype.h>
#include <sys/param.h>

#include "runtime/jit/formats.h"

enum {
	NUMBERS_LIMIT_BYTES = 128
};

/* Reads a number and the blanks after it. */
static bool take_hex(char **text, uint64_t *number)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, text, 16);
	size_t blanks = strspn(*text, " \t");

	*text += blanks;
	return blanks;
}

static bool parse_line(struct bytes line, uint64_t offset, struct jit_load *load, uint64_t *size)
{
	char head[NUMBERS_LIMIT_BYTES] = "";

	memcpy(head, line.data, line.size < sizeof(head) ? line.size : sizeof(head) - 1);
	char *rest = head + strspn(head, " \t");

	if (!take_hex(&rest, &load->start) || !take_hex(&rest, size))
		return false;
	load->name_offset = offset + (rest - head);
	return true;
}

/* The length of the line at `offset`, with its newline; 0 if that has not been written yet. */
static uint64_t line_length(struct jit_history *history, uint64_t offset, uint64_t end_offset)
{
	for (uint64_t at = offset; at < end_offset; at += JIT_NAME_LIMIT_BYTES) {
		struct bytes part = file_buffer_bytes(&history->buffer, at,
						      MIN(end_offset - at, JIT_NAME_LIMIT_BYTES));
		const uint8_t *end = memchr(part.data, '\n', part.size);

		if (end)
			return at - offset + (end - part.data) + 1;
	}
	return 0;
}

void perf_map_read(struct jit_history *history, struct jit_span span)
{
	for (uint64_t offset = span.from_offset, length;
	     (length = line_length(history, offset, span.to_offset)); offset += length) {
		struct bytes line = file_buffer_bytes(
			&history->buffer, offset,
			length < NUMBERS_LIMIT_BYTES ? length : NUMBERS_LIMIT_BYTES);
		struct jit_load load = { 0 };
		uint64_t size;

		if (!parse_line(line, offset, &load, &size))
			continue;
		jit_history_date(history, &load);
		if (!jit_history_add(history, load, size,
				     (struct jit_span){ offset, offset + length }))
			return;
	}
}
