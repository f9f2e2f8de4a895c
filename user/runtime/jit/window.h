/* Reading a file that another process may be writing or cutting short, so that it cannot be mapped.
 */
#pragma once

#include "base/reader.h"
#include "base/vec.h"

enum {
	JIT_NAME_LIMIT_BYTES = 4096,
	JIT_WINDOW_BYTES = 256 << 10,
};

/* The part of the file that was read last. The descriptor is borrowed. */
struct jit_window {
	int fd;
	struct byte_vec bytes;
	uint64_t offset;
};

/* Up to `size` bytes of the file, valid until the next call. */
struct bytes jit_window_bytes(struct jit_window *window, uint64_t offset, size_t size);
/* It can be used again afterwards. */
void jit_window_release(struct jit_window *window);
