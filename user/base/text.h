/* Untrusted bytes as text. Results are allocated, and the caller frees them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

bool text_is_utf8(const char *bytes, size_t length);
/* Valid UTF-8, with U+FFFD for each NUL and each byte that is part of no character. */
char *text_repaired(const char *bytes, size_t length);
/*
 * Valid UTF-8 that is safe on one line of a terminal: control characters become `\xNN`, and those
 * that break or reorder a line `\uNNNN`.
 */
char *text_printable(const char *text);

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
