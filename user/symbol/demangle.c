#include "symbol/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#undef ARRAY_SIZE /* libiberty has its own */

#include "base/memory.h"
#include "base/text.h"
#include "symbol/llvm_demangler.h"

enum {
	/* The C++ demangler takes about 100 bytes of stack for each of these. */
	MANGLED_LIMIT_BYTES = 8192,
	/* Back references let a short symbol stand for gigabytes. */
	DEMANGLED_LIMIT_BYTES = 8192,
};

struct output {
	char text[DEMANGLED_LIMIT_BYTES];
	size_t length;
	jmp_buf when_full;
};

bool symbol_is_mangled(const char *symbol)
{
	return (text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R")) &&
	       isalnum((unsigned char)symbol[2]);
}

static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (length > sizeof(output->text) - output->length)
		longjmp(output->when_full, 1); /* NOLINT(cert-err52-cpp): its only way to stop */
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

static char *demangle_into(struct output *output, const char *symbol, int options)
{
	if (setjmp(output->when_full))
		return xasprintf("%.*s...", (int)output->length, output->text);
	/* Rust goes first, because its older scheme is also valid C++. */
	output->length = 0;
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output) && output->length)
		return xstrndup(output->text, output->length);
	output->length = 0;
	/* Its own limit refuses every symbol of more than 1024 bytes. */
	if (cplus_demangle_v3_callback(symbol, options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
				       output))
		return xstrndup(output->text, output->length);
	return symbol[1] == 'Z' ? llvm_demangle(symbol, options & DMGL_PARAMS) : NULL;
}

/* "camlStdlib__List.map_123", with "__" or "$" for the dot in some versions, and "$2b" for "+". */
static char *demangle_ocaml(const char *symbol)
{
	const char *at = symbol + strlen("caml"), *stamp = strrchr(symbol, '_');
	char *name = xstrdup(at), *end = name;

	/* The number differs from build to build, but is all that an anonymous function has. */
	if (!stamp || !stamp[1] || stamp[1 + strspn(stamp + 1, "0123456789")] ||
	    (text_starts_with(stamp - 3, "fun") && strchr("._$", stamp[-4])))
		stamp = strchr(at, '\0');
	while (at < stamp) {
		int code = *at == '$' && isxdigit((unsigned char)at[1]) &&
					   isxdigit((unsigned char)at[2])
				   ? strtol((char[]){ at[1], at[2], '\0' }, NULL, 16)
				   : 0;

		if (ispunct(code)) {
			*end++ = (char)code;
			at += 3;
		} else if (*at == '$' || text_starts_with(at, "__")) {
			*end++ = '.';
			at += *at == '$' ? 1 : 2;
		} else {
			*end++ = *at++;
		}
	}
	*end = '\0';
	return name;
}

/* Where the first suffix that a compiler added begins, or else where the name ends. */
static size_t stem_length(const char *symbol)
{
	static const char *const suffixes[] = {
		".cold", ".part",	".isra",   ".constprop", ".lto_priv",
		".llvm", ".localalias", ".__uniq", ".__part",	 ".specialized",
	};
	size_t length = strcspn(symbol, "@");

	for (const char *dot = symbol; (dot = strchr(dot, '.')) && dot < symbol + length; dot++) {
		size_t suffix_length = 1 + strcspn(dot + 1, ".@");

		for (size_t i = 0; dot > symbol && i < ARRAY_SIZE(suffixes); i++) {
			if (strlen(suffixes[i]) == suffix_length &&
			    text_starts_with(dot, suffixes[i]))
				return dot - symbol;
		}
	}
	return length;
}

static char *demangle(const char *symbol, int options)
{
	AUTO_FREE char *stem = xstrndup(symbol, stem_length(symbol) ?: strlen(symbol));
	struct output output;
	char *name = NULL;

	if (symbol_is_mangled(stem) && strlen(stem) <= MANGLED_LIMIT_BYTES)
		name = demangle_into(&output, stem, options);
	else if (text_starts_with(stem, "caml") && isupper((unsigned char)stem[4]) &&
		 (strpbrk(stem, ".$") || strstr(stem, "__")))
		name = demangle_ocaml(stem);
	return name ?: TAKE(stem);
}

char *symbol_function_name(const char *symbol)
{
	return demangle(symbol, DMGL_NO_OPTS);
}

char *symbol_parameters(const char *symbol, const char *name)
{
	AUTO_FREE char *whole = demangle(symbol, DMGL_PARAMS | DMGL_RET_DROP);

	return xstrdup(text_starts_with(whole, name) ? whole + strlen(name) : "");
}

char *symbol_piece_name(const char *symbol)
{
	AUTO_FREE char *function = symbol_function_name(symbol);
	const char *suffix = symbol + stem_length(symbol);

	return xasprintf("%s%.*s", function, (int)strcspn(suffix, "@"), suffix);
}
