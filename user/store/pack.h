/*
 * A pack holds consecutive windows in one file, in which they share their names and stacks, and
 * two summaries of them. docs/formats.md describes it. Each part has a checksum, and is read only
 * when it is needed. The file is untrusted.
 */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "profile/profile.h"

#define PACK_MAGIC "Plumbline pack 1"

enum pack_part {
	PART_FUNCTIONS, /* see function_totals.h */
	PART_TOTALS,	/* see totals.h */
	PART_TABLES,
	PART_WINDOWS, /* the first of those that hold some windows each */
};

/* The rows of the index, as they are in the file. */
struct pack_window {
	int64_t begin_unix_ns, length_ns; /* as in the name that it had as a file */
	uint32_t part;
	uint32_t is_thinned; /* it holds only its totals */
};

static inline struct span packed_span(const struct pack_window *window)
{
	return (struct span){ window->begin_unix_ns, window->begin_unix_ns + window->length_ns };
}

struct pack_part_entry {
	uint32_t size_bytes, checksum;
};

/* Follows the magic. The windows, the parts' entries and the parts follow it. */
struct pack_header {
	uint32_t window_count, part_count;
	uint32_t checksum; /* of the windows and the entries */
};

struct pack {
	int fd;
	VEC(struct pack_window) windows;
	VEC(struct pack_part_entry) parts;

	/* For reading windows. */
	struct profile *tables;
	struct columns *columns; /* of the part that `next_window` is in, or NULL */
	size_t next_window;
};

/* Reads the index. It takes the descriptor. Call the deinit after a failure too. */
struct error *pack_init(struct pack *pack, int fd);
void pack_deinit(struct pack *pack);

struct error *pack_check_part(const struct pack *pack, uint32_t part);
/* These yield a profile for the caller. Windows are quickest in their order. */
struct error *pack_read_summary(const struct pack *pack, enum pack_part part,
				struct profile **summary);
struct error *pack_read_window(struct pack *pack, size_t row, struct profile **window);

struct pack_writer;

struct pack_writer *pack_writer_create(void);
void pack_writer_destroy(struct pack_writer *writer);
DEFINE_CLEANUP(struct pack_writer *, pack_writer_destroy)

/* Takes the windows in order. `entry` need not have its part. After a failure the writer is spent.
 */
struct error *pack_writer_add(struct pack_writer *writer, struct pack_window entry,
			      struct profile *window);
/* Whether it has taken as much memory as a daemon should spend. */
bool pack_writer_is_full(const struct pack_writer *writer);
/* Appends the file to `bytes`, once there is a window. The writer is then spent. */
struct error *pack_writer_finish(struct pack_writer *writer, struct byte_vec *bytes);
