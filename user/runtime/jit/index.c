#include "runtime/jit/index.h"

#include <sys/param.h>

#include "base/table.h"

enum {
	PIECE_LIMIT = 1 << 16,
	FILE_BYTES_PER_PIECE = 1 << 10, /* at least, so a small file has a small index */
	PENDING_LIMIT = 1 << 14,
	CHEAP_SPAN_BYTES = 1 << 10, /* costs about as much to read as one entry */
	FINGERPRINT_BYTES = 4096,
};

struct jit_index *jit_index_create(void)
{
	return NEW(struct jit_index, 1, PTHREAD_MUTEX_INITIALIZER, .end_ns = INT64_MIN);
}

struct jit_index *jit_index_ref(struct jit_index *index)
{
	if (index)
		index->references++;
	return index;
}

void jit_index_unref(struct jit_index *index)
{
	if (!index || --index->references)
		return;
	vec_free(&index->pieces);
	vec_free(&index->pending);
	free(index);
}

/* Of both ends of what is covered. */
static uint64_t fingerprint_of(const struct jit_index *index, struct file_buffer *buffer)
{
	size_t size = MIN(index->end_offset, FINGERPRINT_BYTES);
	uint64_t both = 0;

	buffer->ahead_offset = 0;
	for (int i = 0; i < 2 && size; i++) {
		struct bytes end =
			file_buffer_bytes(buffer, i ? index->end_offset - size : 0, size);

		both = 3 * both + hash_bytes(end.data, end.size);
	}
	return both;
}

void jit_index_check(struct jit_index *index, struct file_buffer *buffer)
{
	if (fingerprint_of(index, buffer) == index->fingerprint)
		return;
	vec_free(&index->pieces);
	index->end_offset = index->fingerprint = 0;
	index->end_ns = INT64_MIN;
}

/* Frees both. Each is ascending and disjoint, and so is the result. */
static struct jit_piece_vec overlay(struct jit_piece_vec older, struct jit_piece_vec newer)
{
	struct jit_piece_vec both = { 0 };
	size_t next = 0;

	vec_reserve(&both, older.count + 2 * newer.count);
	vec_for_each(piece, &newer) {
		for (; next < older.count && older.items[next].start < piece->end; next++) {
			struct jit_piece *old = &older.items[next];

			if (old->start < piece->start)
				vec_push(&both, (struct jit_piece){ old->start,
								    MIN(old->end, piece->start),
								    old->span });
			if (old->end > piece->end) {
				old->start = piece->end;
				break;
			}
		}
		vec_push(&both, *piece);
	}
	for (; next < older.count; next++)
		vec_push(&both, older.items[next]);
	vec_free(&older);
	vec_free(&newer);
	return both;
}

/* What is left of one entry or more, when each hides those before it. */
static struct jit_piece_vec flatten(const struct jit_piece *entries, size_t count)
{
	struct jit_piece_vec flat = { 0 };
	size_t ordered = 1;

	while (ordered < count && entries[ordered - 1].end <= entries[ordered].start)
		ordered++;
	if (ordered < count)
		return overlay(flatten(entries, count / 2),
			       flatten(entries + count / 2, count - count / 2));
	vec_append(&flat, entries, count);
	return flat;
}

static void join_neighbours(struct jit_piece_vec *pieces, uint64_t span_limit_bytes)
{
	struct jit_piece *last = pieces->items;

	for (size_t i = 1; i < pieces->count; i++) {
		struct jit_piece piece = pieces->items[i];
		struct jit_span span = { MIN(last->span.from_offset, piece.span.from_offset),
					 MAX(last->span.to_offset, piece.span.to_offset) };

		if (span.to_offset - span.from_offset <= span_limit_bytes)
			*last = (struct jit_piece){ last->start, piece.end, span };
		else
			*++last = piece;
	}
	pieces->count = last + 1 - pieces->items;
}

static void take_pending(struct jit_index *index, size_t piece_limit)
{
	uint64_t span_limit_bytes = CHEAP_SPAN_BYTES;

	if (!index->pending.count)
		return;
	CLEANUP(vec_free)
	struct jit_piece_vec all =
		overlay(index->pieces, flatten(index->pending.items, index->pending.count));

	do {
		join_neighbours(&all, span_limit_bytes);
		span_limit_bytes *= 2;
	} while (all.count > piece_limit);
	index->pieces =
		(struct jit_piece_vec){ xduplicate(all.items, all.count * sizeof(*all.items)),
					all.count, all.count };
	index->pending.count = 0;
}

void jit_index_add(struct jit_index *index, struct jit_piece entry)
{
	if (index->pending.count == PENDING_LIMIT)
		take_pending(index, PIECE_LIMIT);
	if (entry.start < entry.end)
		vec_push(&index->pending, entry);
	index->end_offset = entry.span.to_offset;
}

void jit_index_commit(struct jit_index *index, struct file_buffer *buffer, int64_t end_ns)
{
	take_pending(index, MIN(1 + index->end_offset / FILE_BYTES_PER_PIECE, PIECE_LIMIT));
	vec_free(&index->pending);
	index->end_ns = end_ns;
	index->fingerprint = fingerprint_of(index, buffer);
}

const struct jit_span *jit_index_find(const struct jit_index *index, uint64_t runtime_address)
{
	const struct jit_piece *pieces = index->pieces.items;
	size_t at = PARTITION_POINT(i, index->pieces.count, pieces[i].end <= runtime_address);

	return at < index->pieces.count && pieces[at].start <= runtime_address ? &pieces[at].span
									       : NULL;
}
