/*
 * Where in a JIT compiler's file each address was last named, so that a later window reads only
 * those places and what has been added. An answer may be wider than it need be, but never narrower:
 * that is how the index stays within its limit.
 */
#pragma once

#include <stdatomic.h>

#include "base/thread.h"
#include "runtime/jit/file_buffer.h"

/* Whole entries of a file. */
struct jit_span {
	uint32_t from_offset, to_offset;
};

struct jit_piece {
	uint64_t start, end; /* runtime addresses */
	struct jit_span span;
};

struct jit_piece_vec VEC_OF(struct jit_piece);

struct jit_index {
	atomic_uint references;
	pthread_mutex_t lock;
	bool has_been_read; /* a file that is read only once is not worth an index */
	/* It covers the entries before this offset, all of which were written by that time. */
	uint32_t end_offset;
	int64_t end_ns;
	uint64_t fingerprint;
	struct jit_piece_vec pieces;  /* ascending and disjoint */
	struct jit_piece_vec pending; /* in the file's order */
};

struct jit_index *jit_index_create(void);
/* These two accept NULL. */
struct jit_index *jit_index_ref(struct jit_index *index);
void jit_index_unref(struct jit_index *index);

/* The rest need the lock. This one empties the index if the file has been written anew. */
void jit_index_check(struct jit_index *index, struct file_buffer *buffer);
/* Entries come in the file's order, and count from the next commit on. */
void jit_index_add(struct jit_index *index, struct jit_piece entry);
void jit_index_commit(struct jit_index *index, struct file_buffer *buffer, int64_t end_ns);
/* NULL if no entry covers the address. */
const struct jit_span *jit_index_find(const struct jit_index *index, uint64_t runtime_address);
