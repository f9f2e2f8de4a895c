/*
 * The index has a bit for each word of code at which an entry begins, and running counts of those
 * bits. Its head holds the count at each of the first positions. Each block then holds the count
 * before it, the counts before each of its words but the first, and the words.
 */
#include "runtime/ruby/lines.h"

#include "runtimes/ruby/abi.h"

enum {
	HEAD_COUNT_BITS = 7,
	BLOCK_COUNT_BITS = 9,
	BLOCK_WORD_COUNTS = 8, /* byte offsets */
	BLOCK_WORDS = 16,
};

/* 0 beyond the end. */
static uint64_t word_at(struct bytes bytes, uint64_t offset)
{
	struct reader reader = reader_at(bytes, offset);

	return reader_u64(&reader);
}

static uint64_t field_of(uint64_t word, unsigned int number, unsigned int bits)
{
	return word >> number * bits & ((1U << bits) - 1);
}

/* How many entries begin at or before the position. */
static uint64_t rank_of(struct bytes index, uint32_t position)
{
	if (position < RB_INDEX_HEAD_POSITIONS)
		return field_of(
			word_at(index, position / RB_INDEX_POSITIONS_IN_WORD * sizeof(uint64_t)),
			position % RB_INDEX_POSITIONS_IN_WORD, HEAD_COUNT_BITS);
	position -= RB_INDEX_HEAD_POSITIONS;

	uint64_t block = RB_INDEX_HEAD_BYTES +
			 (uint64_t)position / RB_INDEX_BLOCK_POSITIONS * RB_INDEX_BLOCK_BYTES;
	unsigned int word = position % RB_INDEX_BLOCK_POSITIONS / 64;
	uint64_t bits = word_at(index, block + BLOCK_WORDS + word * sizeof(uint64_t));
	uint64_t rank = (uint32_t)word_at(index, block);

	if (word)
		rank += field_of(word_at(index, block + BLOCK_WORD_COUNTS), word - 1,
				 BLOCK_COUNT_BITS);
	return rank + __builtin_popcountll(bits << (63 - position % 64));
}

uint32_t ruby_line_at(struct bytes table, uint32_t word)
{
	struct reader reader = { table };
	uint64_t count = reader_u32(&reader);
	struct bytes entries = reader_take(&reader, count * RB_LINE_ENTRY_BYTES);
	uint64_t rank = count == 1 ? 1 : rank_of(reader_take(&reader, reader_left(&reader)), word);
	int32_t line = rank ? (int32_t)word_at(entries, (rank - 1) * RB_LINE_ENTRY_BYTES) : 0;

	return line > 0 ? line : 0;
}
