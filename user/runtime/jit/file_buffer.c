#include "runtime/jit/file_buffer.h"

#include <sys/param.h>
#include <unistd.h>

struct bytes file_buffer_bytes(struct file_buffer *buffer, uint64_t offset, size_t size)
{
	struct byte_vec *held = &buffer->bytes;
	uint64_t skipped = offset - buffer->offset;

	if (skipped > held->count || size > held->count - skipped) {
		/* Reading ahead pays only on the way through the file. */
		bool is_ahead = skipped < 2 * FILE_BUFFER_BYTES && offset < buffer->ahead_offset;
		size_t wanted = MAX(
			size, is_ahead ? MIN(buffer->ahead_offset - offset, FILE_BUFFER_BYTES) : 0);

		held->count = skipped = 0;
		vec_reserve(held, wanted);
		ssize_t got = pread(buffer->fd, held->items, wanted, (off_t)offset);

		held->count = MAX(got, 0);
		buffer->offset = offset;
	}
	return (struct bytes){ held->items + skipped, MIN(size, held->count - skipped) };
}

void file_buffer_release(struct file_buffer *buffer)
{
	vec_free(&buffer->bytes);
}
