/*
 * Numbers and texts in columns, each compressed by itself with zstd. Like values lie together, so
 * they compress far better than rows do.
 *
 * One function describes a record for both directions: every call takes the value to write, and
 * yields that or the value read. Failure is sticky, and a failed read yields zeros.
 */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

enum {
	COLUMN_LIMIT = 80
};

/* A zeroed one is ready for writing. */
struct columns {
	bool is_reading, failed;
	struct byte_vec data[COLUMN_LIMIT];
	size_t offsets[COLUMN_LIMIT]; /* of what is read next */
};

void columns_deinit(struct columns *columns);
size_t columns_size_bytes(const struct columns *columns);
/* Appends the compressed form to `packed`, and empties the columns. */
struct error *columns_pack(struct columns *columns, struct byte_vec *packed);
/* Makes zeroed columns ready for reading. The bytes are untrusted. */
struct error *columns_unpack(struct columns *columns, struct bytes packed);

uint64_t column_number(struct columns *columns, unsigned int column, uint64_t value);
/* For a value that is close to `base`, by a multiple of `step` as a rule. Any value will do. */
int64_t column_near(struct columns *columns, unsigned int column, int64_t value, int64_t base,
		    int64_t step);
/* For a number that is as good as random in its last byte. It takes the next column too. */
uint64_t column_wide(struct columns *columns, unsigned int column, uint64_t value);
/* For eight bytes that are no smaller as a number. */
uint64_t column_bits(struct columns *columns, unsigned int column, uint64_t value);
/* What is read lasts as long as the columns. */
const char *column_text(struct columns *columns, unsigned int column, const char *text);

/* Fails the columns unless a condition holds. Yields whether all is well. */
static inline bool columns_check(struct columns *columns, bool condition)
{
	columns->failed |= !condition;
	return !columns->failed;
}
