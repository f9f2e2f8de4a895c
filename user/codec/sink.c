#include "codec/sink.h"

#include <errno.h>
#include <libdeflate.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
	MEMORY_LEVEL = 8
};

/* zlib's, then libdeflate's, whose level 10 would save 8% more in six times as long. */
static const int levels[] = {
	[COMPRESS_FAST] = 1,
	[COMPRESS_SMALL] = 6,
	[COMPRESS_SMALLER] = 7,
};

static void *zlib_allocate(void *context __attribute__((unused)), uInt count, uInt size_bytes)
{
	return xcalloc(count, size_bytes);
}

struct sink sink_to_file(int fd, enum compression compression)
{
	struct sink sink = { xreallocarray(NULL, SINK_BUFFER_BYTES, 1), .fd = fd,
			     .compression = compression };

	if (compression == COMPRESS_FAST || compression == COMPRESS_SMALL) {
		sink.gzip = xcalloc(1, sizeof(*sink.gzip));
		sink.gzip->zalloc = zlib_allocate;
		deflateInit2(sink.gzip, levels[compression], Z_DEFLATED, GZIP_WINDOW_BITS,
			     MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	}
	return sink;
}

struct sink sink_to_memory(struct byte_vec *memory, enum compression compression)
{
	struct sink sink = sink_to_file(-1, compression);

	sink.memory = memory;
	return sink;
}

static void deliver(struct sink *sink, const void *bytes, size_t size_bytes)
{
	if (sink->memory) {
		vec_append(sink->memory, bytes, size_bytes);
		return;
	}
	for (size_t done = 0; done < size_bytes && !sink->errno_value;) {
		ssize_t written = write(sink->fd, (const char *)bytes + done, size_bytes - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			sink->errno_value = errno;
	}
}

static void deliver_compressed(struct sink *sink, int zlib_flush)
{
	uint8_t compressed[SINK_BUFFER_BYTES];

	sink->gzip->next_in = (const Bytef *)sink->buffer;
	sink->gzip->avail_in = sink->buffered_bytes;
	do {
		sink->gzip->next_out = compressed;
		sink->gzip->avail_out = sizeof(compressed);
		deflate(sink->gzip, zlib_flush);
		deliver(sink, compressed, sizeof(compressed) - sink->gzip->avail_out);
	} while (!sink->gzip->avail_out);
}

static void deliver_held(struct sink *sink)
{
	struct libdeflate_compressor *compressor =
		libdeflate_alloc_compressor(levels[sink->compression]);

	if (!compressor) {
		sink->errno_value = ENOMEM;
		return;
	}
	size_t room_bytes = libdeflate_gzip_compress_bound(compressor, sink->held.count);
	AUTO_FREE void *compressed = xreallocarray(NULL, room_bytes, 1);

	deliver(sink, compressed,
		libdeflate_gzip_compress(compressor, sink->held.items, sink->held.count, compressed,
					 room_bytes));
	libdeflate_free_compressor(compressor);
}

static void empty_buffer(struct sink *sink, int zlib_flush)
{
	if (sink->compression == COMPRESS_SMALLER)
		vec_append(&sink->held, sink->buffer, sink->buffered_bytes);
	else if (!sink->gzip)
		deliver(sink, sink->buffer, sink->buffered_bytes);
	else if (!sink->errno_value)
		deliver_compressed(sink, zlib_flush);
	sink->flushed_bytes += sink->buffered_bytes;
	sink->buffered_bytes = 0;
}

void sink_flush(struct sink *sink)
{
	empty_buffer(sink, Z_NO_FLUSH);
}

void sink_expect_digits(struct sink *sink, bool expects_digits)
{
	/* The fast level cannot tell good matches from bad ones, so it looks for none. */
	int for_digits = sink->compression == COMPRESS_FAST ? Z_HUFFMAN_ONLY : Z_FILTERED;

	if (!sink->gzip || expects_digits == sink->expects_digits)
		return;
	/* Once the block is finished, the change has nothing left to write. */
	empty_buffer(sink, Z_BLOCK);
	sink->gzip->avail_out = 0;
	deflateParams(sink->gzip, levels[sink->compression],
		      expects_digits ? for_digits : Z_DEFAULT_STRATEGY);
	sink->expects_digits = expects_digits;
}

int sink_close(struct sink *sink)
{
	if (!sink->buffer)
		return sink->errno_value;
	empty_buffer(sink, Z_FINISH);
	if (sink->compression == COMPRESS_SMALLER && !sink->errno_value)
		deliver_held(sink);
	if (sink->gzip)
		deflateEnd(sink->gzip);
	free(sink->gzip);
	free(TAKE(sink->buffer));
	vec_free(&sink->held);
	return sink->errno_value;
}

void sink_write(struct sink *sink, const void *bytes, size_t size_bytes)
{
	for (size_t done = 0, part; done < size_bytes; done += part) {
		part = size_bytes - done < SINK_BUFFER_BYTES ? size_bytes - done
							     : SINK_BUFFER_BYTES;
		sink_advance(sink,
			     mempcpy(sink_reserve(sink, part), (const char *)bytes + done, part));
	}
}

void sink_printf(struct sink *sink, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);

	va_end(arguments);
	sink_puts(sink, text);
}
