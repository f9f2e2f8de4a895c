/*
 * Allocation and scoped cleanup.
 *
 * The allocators never return NULL: out of memory, they say so and exit with status 1. Sizes that
 * come from untrusted input must therefore be checked against a limit first.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void *xcalloc(size_t count, size_t size_bytes) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size_bytes) __attribute__((returns_nonnull));
void *xduplicate(const void *bytes, size_t size_bytes) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments)
	__attribute__((format(printf, 1, 0), returns_nonnull));

/* `NEW(struct point, .x = 1)` is an initialized block from the heap. */
#define NEW(type, ...) ((typeof(type) *)xduplicate(&(type){ __VA_ARGS__ }, sizeof(type)))

/*
 * Two ways to treat large blocks, which a command sets for the whole process. Faulting in fresh
 * pages can cost more than the work done on them, but a long run must give back what it frees.
 */
void memory_reuse_freed_blocks(void);
void memory_return_freed_blocks(void);
/* Reuses freed blocks, and asks for huge pages under the next 16 MiB. Once, at the start. */
void memory_start_with_huge_pages(void);

/* `CLEANUP(x_deinit) struct x value = { 0 };` releases `value` when it leaves scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `destroy##p`, so that `CLEANUP(x_destroyp) struct x *pointer` works. */
#define DEFINE_CLEANUP(type, destroy)                        \
	static inline void destroy##p(typeof(type) *pointer) \
	{                                                    \
		if (*pointer)                                \
			destroy(*pointer);                   \
	}

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)

#define AUTO_FREE CLEANUP(freep)
#define AUTO_CLOSE CLEANUP(closep)

/* Moves a pointer out of a variable that would otherwise be cleaned up. */
#define TAKE(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
