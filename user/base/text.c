#include "base/text.h"

#include <unistr.h>

#include "base/memory.h"

enum {
	LONGEST_ESCAPE = sizeof("\\xNN") - 1
};

bool text_is_utf8(const char *bytes, size_t length)
{
	return !u8_check((const uint8_t *)bytes, length) && !memchr(bytes, 0, length);
}

static bool is_control(ucs4_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0);
}

/* These break a line, or change the order in which it is shown. */
static bool upsets_line(ucs4_t character)
{
	return (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069) || character == 0x200e ||
	       character == 0x200f || character == 0x61c;
}

static char *rewrite(const char *bytes, size_t length, bool escape_controls)
{
	char *text = xcalloc(length + 1, LONGEST_ESCAPE), *end = text;

	for (size_t at = 0; at < length;) {
		ucs4_t character;

		at += u8_mbtouc(&character, (const uint8_t *)bytes + at, length - at);
		if (escape_controls && is_control(character))
			end += sprintf(end, "\\x%02x", character);
		else if (escape_controls && upsets_line(character))
			end += sprintf(end, "\\u%04x", character);
		else
			end += u8_uctomb((uint8_t *)end, character ?: 0xfffd, LONGEST_ESCAPE);
	}
	return text;
}

char *text_repaired(const char *bytes, size_t length)
{
	return rewrite(bytes, length, false);
}

char *text_printable(const char *text)
{
	return rewrite(text, strlen(text), true);
}
