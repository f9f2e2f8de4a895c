#include "base/file.h"

#include <errno.h>

enum {
	PIECE_BYTES = 64 << 10
};

struct error *file_read_all(int fd, size_t limit_bytes, struct byte_vec *bytes)
{
	for (size_t total_bytes = 0; total_bytes <= limit_bytes;) {
		vec_reserve(bytes, PIECE_BYTES);
		ssize_t got =
			TEMP_FAILURE_RETRY(read(fd, bytes->items + bytes->count, PIECE_BYTES));

		if (got <= 0)
			return got ? error_new("%s", strerror(errno)) : NULL;
		bytes->count += got;
		total_bytes += got;
	}
	return error_new("it is larger than the limit of %zu bytes", limit_bytes);
}
