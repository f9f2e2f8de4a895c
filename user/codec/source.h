/* Where a reader's untrusted bytes come from: a stream, plain or gzipped, taken in pieces. */
#pragma once

#include <zlib.h>

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

struct source {
	FILE *stream;	     /* borrowed */
	struct bytes unread; /* of the last piece; at first, the start of the content */
	uint8_t *buffer;
	size_t total_bytes, packed_bytes;
	z_stream gzip; /* its `state` is NULL for plain bytes */
	bool is_between_members;
};

/* Call the deinit after a failure too. */
struct error *source_init(struct source *source, FILE *stream);
void source_deinit(struct source *source);

/* Yields the next piece of a struct source, which lasts until the next call; none at its end. */
struct error *source_next(void *context, struct bytes *piece);
/* Appends all that is left. */
struct error *source_read_all(struct source *source, struct byte_vec *bytes);
