#include "symbol/llvm_demangler.h"

#include <setjmp.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
	/* It recurses, with up to 500 bytes of stack for each of these. */
	MANGLED_LIMIT_BYTES = 2048,
	/* Back references let a short symbol stand for gigabytes. */
	ARENA_BYTES = 256 << 10,
};

/* The demangler knows no limits and aborts on failure, so mk/demangler.mk has it call these. */
void *llvm_demangler_malloc(size_t size_bytes);
void *llvm_demangler_realloc(const void *old, size_t size_bytes);
void llvm_demangler_free(void *block);
void llvm_demangler_abort(void);
char *llvm_cxa_demangle(const char *symbol, char *buffer, size_t *size_bytes, int *status);

struct arena {
	_Alignas(max_align_t) char bytes[ARENA_BYTES];
	size_t used_bytes;
	jmp_buf on_failure;
};

/* An allocator has no argument through which to receive this. */
static _Thread_local struct arena *arena;

void llvm_demangler_abort(void)
{
	longjmp(arena->on_failure, 1); /* NOLINT(cert-err52-cpp): its only way to stop */
}

void *llvm_demangler_malloc(size_t size_bytes)
{
	char *block = arena->bytes + arena->used_bytes;

	if (size_bytes > ARENA_BYTES - arena->used_bytes)
		llvm_demangler_abort();
	arena->used_bytes += roundup(size_bytes, _Alignof(max_align_t));
	return block;
}

/* The old block lies below the new one, so reading past its end stays in the arena. */
void *llvm_demangler_realloc(const void *old, size_t size_bytes)
{
	void *block = llvm_demangler_malloc(size_bytes);

	return old ? memmove(block, old, size_bytes) : block;
}

void llvm_demangler_free(void *block __attribute__((unused)))
{
}

static char *demangle_start(const char *symbol, size_t length)
{
	char start[MANGLED_LIMIT_BYTES + 1];

	*(char *)mempcpy(start, symbol, length) = '\0';
	arena->used_bytes = 0;
	if (setjmp(arena->on_failure))
		return NULL;
	const char *text = llvm_cxa_demangle(start, NULL, NULL, NULL);

	return text ? xstrdup(text) : NULL;
}

char *llvm_demangle(const char *symbol, bool with_parameters)
{
	AUTO_FREE struct arena *memory = xreallocarray(NULL, 1, sizeof(*memory));
	size_t length = strnlen(symbol, MANGLED_LIMIT_BYTES);
	char *name = NULL;

	arena = memory;
	/* It cannot be asked for a name alone, but a symbol cut off after that is a variable's. */
	for (size_t end = 0; end < length && !name; end++)
		if (symbol[end] == 'E')
			name = demangle_start(symbol, end + 1);
	if (!name || !with_parameters)
		return name;
	AUTO_FREE char *whole = demangle_start(symbol, length);
	/* What comes before the name is the result's type. */
	const char *found = whole ? strstr(whole, name) : NULL;

	free(name);
	return found ? xstrdup(found) : NULL;
}
