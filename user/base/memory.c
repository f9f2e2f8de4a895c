#include "base/memory.h"

#include <limits.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

enum {
	LARGEST_REUSED_BYTES = 32 << 20, /* the most that glibc allows */
	FIRST_HEAP_BYTES = 16 << 20,
	SMALLEST_RETURNED_BYTES = 256 << 10,
};

static void *or_exit(void *allocation)
{
	if (allocation)
		return allocation;
	fputs("plumbline: out of memory; raise the memory limit, or record or load less\n", stderr);
	_exit(1);
}

void *xcalloc(size_t count, size_t size_bytes)
{
	return or_exit(calloc(count ?: 1, size_bytes ?: 1));
}

void *xreallocarray(void *old, size_t count, size_t size_bytes)
{
	return or_exit(reallocarray(old, count ?: 1, size_bytes ?: 1));
}

void *xduplicate(const void *bytes, size_t size_bytes)
{
	void *copy = xreallocarray(NULL, size_bytes, 1);

	return size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

char *xstrdup(const char *text)
{
	return or_exit(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return or_exit(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void memory_reuse_freed_blocks(void)
{
	mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

void memory_start_with_huge_pages(void)
{
	memory_reuse_freed_blocks();
	/* What comes next is cut from this block, and faults in once for each huge page. */
	AUTO_FREE void *first = aligned_alloc(getpagesize(), FIRST_HEAP_BYTES);

	madvise(first, FIRST_HEAP_BYTES, MADV_HUGEPAGE);
}

void memory_return_freed_blocks(void)
{
	mallopt(M_MMAP_THRESHOLD, SMALLEST_RETURNED_BYTES);
}
