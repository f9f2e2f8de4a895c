#include "codec/source.h"

#include <errno.h>

#include "codec/sink.h"

#define MAX_INPUT_BYTES ((size_t)4 << 30)
/* A small file must not cost gigabytes. Real profiles shrink by a tenth of this ratio. */
#define MAX_RATIO 400
#define ANY_RATIO_BYTES ((size_t)64 << 20)

enum {
	PIECE_BYTES = 256 << 10,
	COMPRESSED_BYTES = 64 << 10, /* these follow the piece in the buffer */
	GZIP_FIRST_BYTE = 0x1f,
};

/* As gunzip does, it joins members, and ignores what follows the last. */
static struct error *inflate_piece(struct source *source, uint8_t *room)
{
	z_stream *gzip = &source->gzip;

	gzip->next_out = room;
	for (gzip->avail_out = PIECE_BYTES; gzip->avail_out;) {
		if (!gzip->avail_in) {
			gzip->next_in = source->buffer + PIECE_BYTES;
			gzip->avail_in = fread(gzip->next_in, 1, COMPRESSED_BYTES, source->stream);
			source->packed_bytes += gzip->avail_in;
		}
		if (source->is_between_members &&
		    (!gzip->avail_in || *gzip->next_in != GZIP_FIRST_BYTE))
			break;
		int status = inflate(gzip, Z_NO_FLUSH);

		source->is_between_members = status == Z_STREAM_END;
		if (status == Z_STREAM_END)
			inflateReset(gzip);
		else if (status == Z_BUF_ERROR)
			return error_new("it is truncated: its compressed data ends early");
		else if (status != Z_OK)
			return error_new("its compressed data is corrupt");
	}
	source->unread.size = PIECE_BYTES - gzip->avail_out;
	return NULL;
}

/* `room` has PIECE_BYTES. */
static struct error *fill(struct source *source, uint8_t *room)
{
	CLEANUP(error_destroyp) struct error *error = NULL;

	source->unread.data = room;
	if (source->gzip.state)
		error = inflate_piece(source, room);
	else
		source->unread.size = fread(room, 1, PIECE_BYTES, source->stream);
	if (ferror(source->stream))
		return error_new("%s", strerror(errno));
	source->total_bytes += source->unread.size;
	if (source->total_bytes > MAX_INPUT_BYTES)
		return error_new("uncompressed, it is larger than the limit of %zu GiB",
				 MAX_INPUT_BYTES >> 30);
	if (source->gzip.state && source->total_bytes > ANY_RATIO_BYTES &&
	    source->total_bytes / MAX_RATIO > source->packed_bytes)
		return error_new("it unpacks to more than %d times its size, unlike a profile; "
				 "if it is one, gunzip it first",
				 MAX_RATIO);
	return TAKE(error);
}

struct error *source_init(struct source *source, FILE *stream)
{
	*source = (struct source){ stream, .buffer = xcalloc(PIECE_BYTES + COMPRESSED_BYTES, 1) };
	if (ungetc(getc(stream), stream) == GZIP_FIRST_BYTE &&
	    inflateInit2(&source->gzip, GZIP_WINDOW_BITS) != Z_OK)
		return error_errno(ENOMEM, "cannot unpack it");
	return fill(source, source->buffer);
}

void source_deinit(struct source *source)
{
	inflateEnd(&source->gzip);
	free(source->buffer);
}

struct error *source_next(void *context, struct bytes *piece)
{
	struct source *source = context;

	if (!source->unread.size)
		TRY(fill(source, source->buffer));
	*piece = source->unread;
	source->unread.size = 0;
	return NULL;
}

struct error *source_read_all(struct source *source, struct byte_vec *bytes)
{
	vec_append(bytes, source->unread.data, source->unread.size);
	while (source->unread.size) {
		vec_reserve(bytes, PIECE_BYTES);
		TRY(fill(source, bytes->items + bytes->count));
		bytes->count += source->unread.size;
	}
	return NULL;
}
