/* A perf map has a line "START SIZE NAME" for each piece of code, with numbers in hexadecimal. */
#include <ctype.h>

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
static uint64_t line_length(struct jit_history *history, uint64_t offset, uint64_t file_bytes)
{
	for (uint64_t at = offset; at < file_bytes; at += JIT_NAME_LIMIT_BYTES) {
		struct bytes part = file_buffer_bytes(&history->buffer, at, JIT_NAME_LIMIT_BYTES);
		const uint8_t *end = memchr(part.data, '\n', part.size);

		if (end)
			return at - offset + (end - part.data) + 1;
	}
	return 0;
}

bool perf_map_read(struct jit_history *history, uint64_t size_bytes)
{
	bool has_entries = false;

	for (uint64_t offset = 0, length; (length = line_length(history, offset, size_bytes));
	     offset += length) {
		struct bytes line = file_buffer_bytes(
			&history->buffer, offset,
			length < NUMBERS_LIMIT_BYTES ? length : NUMBERS_LIMIT_BYTES);
		struct jit_load load = { 0 };
		uint64_t size;

		if (!parse_line(line, offset, &load, &size))
			continue;
		jit_history_date(history, &load);
		if (!jit_history_add(history, load, size))
			return false;
		has_entries = true;
	}
	return has_entries;
}
