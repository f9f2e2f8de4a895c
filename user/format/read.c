/* From a file's bytes to a JSON tree; firefox_read.c makes that a profile. */
#include "format/read.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <zlib.h>

#include "format/firefox/reader.h"
#include "format/firefox/shared_tracks.h"

#define MAX_INPUT_BYTES ((size_t)4 << 30)
#define UTF8_MARK "\xef\xbb\xbf"

enum {
	PIECE_BYTES = 256 << 10
};

struct input {
	gzFile file;
	uint8_t *buffer;
	struct bytes unread; /* of the last piece */
	size_t total_bytes;
};

static void input_deinit(struct input *input)
{
	gzclose(input->file);
	free(input->buffer);
}

/* `room` has PIECE_BYTES. */
static struct error *fill(struct input *input, uint8_t *room)
{
	int size_bytes = gzread(input->file, room, PIECE_BYTES), status;

	gzerror(input->file, &status);
	if (status == Z_ERRNO)
		return error_new("%s", strerror(errno));
	if (status == Z_BUF_ERROR)
		return error_new("it is truncated: its compressed data ends early");
	if (size_bytes < 0 || status != Z_OK)
		return error_new("its compressed data is corrupt");
	input->unread = (struct bytes){ room, size_bytes };
	input->total_bytes += size_bytes;
	if (input->total_bytes > MAX_INPUT_BYTES)
		return error_new("uncompressed, it is larger than the limit of %zu GiB",
				 MAX_INPUT_BYTES >> 30);
	return NULL;
}

static struct error *next_piece(void *context, struct bytes *piece)
{
	struct input *input = context;

	if (!input->unread.size)
		TRY(fill(input, input->buffer));
	*piece = input->unread;
	input->unread.size = 0;
	return NULL;
}

static bool starts_with(struct bytes bytes, const char *prefix)
{
	return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

/* Drops a byte-order mark, and says what a file is that cannot be a JSON object. */
static struct error *prepare_text(struct bytes *start)
{
	if (starts_with(*start, UTF8_MARK))
		*start = bytes_slice(*start, strlen(UTF8_MARK), start->size - strlen(UTF8_MARK));
	if (!start->size)
		return error_new("it is empty");
	if (starts_with(*start, "\xff\xfe") || starts_with(*start, "\xfe\xff"))
		return error_new("it is UTF-16 text; save it as UTF-8");
	if (!start->data[0] || !strchr("{ \t\r\n", start->data[0]))
		return error_new("it is not a profile in .json or .jslb format; "
				 "pprof, folded stacks and flame graphs cannot be read back");
	return NULL;
}

/* Takes `fd`. */
static struct error *read_descriptor(int fd, struct profile **result)
{
	CLEANUP(input_deinit)
	struct input input = { .file = gzdopen(fd, "rb"), .buffer = xcalloc(PIECE_BYTES, 1) };
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	CLEANUP(vec_free) struct byte_vec whole_file = { 0 };
	CLEANUP(json_node_clear) struct json_node root = { 0 };

	gzbuffer(input.file, PIECE_BYTES / 4);
	TRY(fill(&input, input.buffer));
	if (slabs_recognise(input.unread)) {
		/* Slabs may lie in any order, so they cannot be streamed. */
		vec_append(&whole_file, input.unread.data, input.unread.size);
		while (input.unread.size) {
			vec_reserve(&whole_file, PIECE_BYTES);
			TRY(fill(&input, whole_file.items + whole_file.count));
			whole_file.count += input.unread.size;
		}
		TRY(json_tree_from_slabs((struct bytes){ whole_file.items, whole_file.count },
					 &profile->strings, &root));
	} else {
		TRY(prepare_text(&input.unread));
		TRY(json_tree_from_text(next_piece, &input, &profile->strings, &root));
	}
	TRY(firefox_read(&root, profile));
	TRY(shared_tracks_unpack(profile));
	*result = TAKE(profile);
	return NULL;
}

struct error *profile_read(const char *path, struct profile **profile)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(errno, "cannot read %s", path);
	return error_wrap(read_descriptor(fd, profile), "cannot read %s", path);
}

struct error *profile_read_bytes(struct bytes bytes, struct profile **profile)
{
	/* zlib recognises and unpacks only what has a descriptor. */
	int fd = memfd_create("profile", MFD_CLOEXEC);

	if (fd < 0)
		return error_errno(errno, "cannot read a profile from memory");
	if (pwrite(fd, bytes.data, bytes.size, 0) != (ssize_t)bytes.size) {
		close(fd);
		return error_new("cannot read a profile from memory: it is too large");
	}
	return error_wrap(read_descriptor(fd, profile), "cannot read a profile from memory");
}
