/* Reading a file that another process may be writing or cutting short, so that it cannot be mapped.
 */
#pragma once

#include "base/reader.h"
#include "base/vec.h"

enum {
	JIT_NAME_LIMIT_BYTES = 4096,
	FILE_BUFFER_BYTES = 256 << 10,
};

/* The part of the file that was read last. The descriptor is borrowed. */
struct file_buffer {
	int fd;
	uint64_t ahead_offset; /* how far it pays to read ahead */
	struct byte_vec bytes;
	uint64_t offset;
};

/* Up to `size` bytes of the file, valid until the next call. */
struct bytes file_buffer_bytes(struct file_buffer *buffer, uint64_t offset, size_t size);
/* It can be used again afterwards. */
void file_buffer_release(struct file_buffer *buffer);
