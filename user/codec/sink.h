/*
 * Where a writer's bytes go: a file or a vector, plain or as one gzip member.
 *
 * Failure is sticky: after a failed write the rest is dropped, and sink_close() tells. The sink
 * borrows its descriptor or vector.
 */
#pragma once

#include "base/vec.h"

/* zlib's way to ask for gzip's framing. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

enum compression {
	COMPRESS_NONE,
	COMPRESS_FAST,
	COMPRESS_SMALL,
	COMPRESS_SMALLER, /* holds all in memory until the end */
};

enum {
	SINK_BUFFER_BYTES = 64 << 10
};

struct sink {
	char *buffer;
	size_t buffered_bytes, flushed_bytes;
	int fd;
	struct byte_vec *memory; /* used in place of `fd` if set */
	struct z_stream_s *gzip;
	struct byte_vec held; /* for COMPRESS_SMALLER */
	enum compression compression;
	bool expects_digits;
	int errno_value;
};

struct sink sink_to_file(int fd, enum compression compression);
struct sink sink_to_memory(struct byte_vec *memory, enum compression compression);
/* Delivers what is left, once. Yields 0, or the errno of the first failure. */
int sink_close(struct sink *sink);

/* Tunes compression for what follows: in lists of random numbers, short matches are chance. */
void sink_expect_digits(struct sink *sink, bool expects_digits);

void sink_flush(struct sink *sink);
void sink_write(struct sink *sink, const void *bytes, size_t size_bytes);
void sink_printf(struct sink *sink, const char *format, ...) PRINTF_LIKE(2);

static inline void sink_puts(struct sink *sink, const char *text)
{
	sink_write(sink, text, strlen(text));
}

/* Room for up to SINK_BUFFER_BYTES, to be filled in place. Pass the end to sink_advance(). */
static inline char *sink_reserve(struct sink *sink, size_t size_bytes)
{
	if (sink->buffered_bytes + size_bytes > SINK_BUFFER_BYTES)
		sink_flush(sink);
	return sink->buffer + sink->buffered_bytes;
}

static inline void sink_advance(struct sink *sink, const char *end)
{
	sink->buffered_bytes = end - sink->buffer;
}

static inline void sink_putc(struct sink *sink, char byte)
{
	*sink_reserve(sink, 1) = byte;
	sink->buffered_bytes++;
}

/* All that was written, before compression. */
static inline size_t sink_size_bytes(const struct sink *sink)
{
	return sink->flushed_bytes + sink->buffered_bytes;
}
