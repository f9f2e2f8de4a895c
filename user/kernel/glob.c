#include "kernel/glob.h"

#include <fnmatch.h>
#include <string.h>

/* The length of the part of a pattern that matches one byte: `a`, `?`, `\*` or `[a-z]`. */
static size_t element_length(const char *pattern)
{
	if (pattern[0] == '\\' && pattern[1])
		return 2;
	if (pattern[0] != '[')
		return 1;
	const char *at = pattern + 1;

	at += *at == '!' || *at == '^';
	at += *at == ']';
	for (; *at && *at != ']'; at++) {
		const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;

		if (class_end)
			at = class_end + 1;
	}
	return *at ? (size_t)(at + 1 - pattern) : 1;
}

/* Returns the rest of the pattern, for which there was no room. */
static const char *compile_part(const char *at, enum verdict verdict, struct glob *glob)
{
	*glob = (struct glob){ .final = 1, .verdict = verdict };
	for (; *at; at += element_length(at)) {
		if (*at == '*') {
			glob->stays |= glob->final;
			continue;
		}
		if (glob->final >> GLOB_POSITION_LIMIT)
			break;
		AUTO_FREE char *element = xstrndup(at, element_length(at));

		glob->final <<= 1;
		for (size_t byte = 1; byte < ARRAY_SIZE(glob->accepts); byte++)
			if (fnmatch(element, (char[]){ (char)byte, '\0' }, 0) == 0)
				glob->accepts[byte] |= glob->final;
	}
	return at;
}

struct error *glob_compile(const char *pattern, enum verdict verdict, struct glob *parts, int count)
{
	const char *rest = pattern;

	for (int i = 0; i < count; i++)
		rest = compile_part(rest, verdict, &parts[i]);
	if (*rest)
		return error_usage(
			"the pattern '%s' is longer than %d characters; shorten it with *", pattern,
			count * GLOB_POSITION_LIMIT);
	return NULL;
}
