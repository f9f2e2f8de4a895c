#include "report/stable_name.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum {
	RUST_HASH_DIGITS = 16,
	SHORTEST_CRATE_HASH_DIGITS = 12,
};

static bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* Each of these gives the length of the made-up part that `text` starts with, or 0. */

/* ".constprop.0", ".cold", ".llvm.123" */
static size_t clone_suffix_length(const char *text)
{
	static const char *const suffixes[] = {
		".constprop", ".isra",	 ".part",	 ".cold",	".lto_priv",
		".llvm",      ".__uniq", ".specialized", ".localalias",
	};

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t length = strlen(suffixes[i]);

		if (!text_starts_with(text, suffixes[i]))
			continue;
		if (text[length] == '.' && isdigit((unsigned char)text[length + 1]))
			length += 1 + strspn(text + length + 1, DIGITS);
		if (!text[length] || text[length] == '.')
			return length;
	}
	return 0;
}

/* The same, as demanglers write it: " [clone .isra.0]", " (.llvm.123)" */
static size_t demangled_clone_length(const char *text)
{
	bool is_gnu = text_starts_with(text, " [clone .");

	if (!is_gnu && !text_starts_with(text, " (."))
		return 0;
	const char *end = strchrnul(text, is_gnu ? ']' : ')');

	return end - text + (*end != '\0');
}

/* "::h0123456789abcdef" in Rust's old mangling, and a crate's "[0123456789abcdef]" in its new. */
static size_t rust_hash_length(const char *text)
{
	if (text_starts_with(text, "::h")) {
		size_t digits = strspn(text + strlen("::h"), HEX_DIGITS);
		size_t length = strlen("::h") + digits;

		return digits == RUST_HASH_DIGITS && !is_in_word(text[length]) ? length : 0;
	}
	size_t digits = *text == '[' ? strspn(text + 1, HEX_DIGITS) : 0;

	return digits >= SHORTEST_CRATE_HASH_DIGITS && text[digits + 1] == ']' ? digits + 2 : 0;
}

/* "/0x0000000800c03000" after the JVM's hidden classes */
static size_t class_address_length(const char *text)
{
	if (!text_starts_with(text, "/0x"))
		return 0;
	return strlen("/0x") + strspn(text + strlen("/0x"), HEX_DIGITS);
}

char *stable_function_name(const char *name)
{
	char *stable = xstrdup(name), *end = stable;

	for (const char *rest = name; *rest;) {
		size_t made_up = 0;

		if (rest != name && strchr(". :[/", *rest))
			made_up = clone_suffix_length(rest) + demangled_clone_length(rest) +
				  rust_hash_length(rest) + class_address_length(rest);
		if (made_up)
			rest += made_up;
		else
			*end++ = *rest++;
	}
	*end = '\0';
	return stable;
}

char *stable_unnamed_code_name(const char *library)
{
	if (!library)
		return xstrdup("[unnamed code]");
	const char *version = strstr(library, ".so.");
	int length = version ? (size_t)(version - library) + strlen(".so") : strlen(library);

	return xasprintf("[unnamed code in %.*s]", length, library);
}
