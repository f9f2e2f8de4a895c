#include "runtime/jit/window.h"

#include <sys/param.h>
#include <unistd.h>

struct bytes jit_window_bytes(struct jit_window *window, uint64_t offset, size_t size)
{
	struct byte_vec *held = &window->bytes;
	uint64_t skipped = offset - window->offset;

	if (skipped > held->count || size > held->count - skipped) {
		/* Reading ahead pays only on the way through the file. */
		size_t wanted = skipped < 2 * JIT_WINDOW_BYTES ? MAX(size, JIT_WINDOW_BYTES) : size;

		held->count = skipped = 0;
		vec_reserve(held, wanted);
		ssize_t got = pread(window->fd, held->items, wanted, (off_t)offset);

		held->count = MAX(got, 0);
		window->offset = offset;
	}
	return (struct bytes){ held->items + skipped, MIN(size, held->count - skipped) };
}

void jit_window_release(struct jit_window *window)
{
	vec_free(&window->bytes);
}
