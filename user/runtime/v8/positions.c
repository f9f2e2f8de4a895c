#include "runtime/v8/positions.h"

enum {
	TABLE_START = 16,
	/* From this version on, an entry's flags are low bits of its offset, and not the sign. */
	FLAG_BITS_VERSION = 1400,
	FLAG_BITS = 2,
	CHARACTER_BITS = 30,
	INLINING_BITS = 16,
	WIDE_PREFIX_COUNT = 2, /* the first opcodes, which scale the next one's operands */
};

/* The lowest bit marks a place in V8's own source, which has a line where others have a character.
 */
struct v8_place v8_unpack_place(uint64_t packed)
{
	return (struct v8_place){ packed & 1 ? 0 : packed >> 1 & ((1U << CHARACTER_BITS) - 1),
				  packed >> (1 + CHARACTER_BITS) & ((1U << INLINING_BITS) - 1) };
}

struct v8_positions v8_read_positions(struct v8_heap *heap, uint64_t table)
{
	CLEANUP(vec_free) struct byte_vec bytes = v8_bytes(heap, table, TABLE_START);
	struct reader reader = { { bytes.items, bytes.count } };
	uint32_t shift = heap->layout->version < FLAG_BITS_VERSION ? 1 : FLAG_BITS;
	struct v8_positions positions = { 0 };
	/* Bytecode's first entry is for the function's entry, at -1. */
	uint32_t offset = UINT32_MAX;
	uint64_t packed = 0;

	while (reader_left(&reader)) {
		offset += reader_uleb128(&reader) >> shift;

		uint64_t zigzag = reader_uleb128(&reader);

		packed += zigzag >> 1 ^ -(zigzag & 1);
		if (!reader.failed)
			vec_push(&positions,
				 (struct v8_position){ (int32_t)offset, v8_unpack_place(packed) });
	}
	return positions;
}

struct v8_positions v8_read_baseline_positions(struct v8_heap *heap, uint64_t table,
					       uint64_t bytecode)
{
	const struct v8_layout *layout = heap->layout;
	CLEANUP(vec_free) struct byte_vec sizes = v8_bytes(heap, table, TABLE_START);
	CLEANUP(vec_free)
	struct byte_vec opcodes = v8_bytes(heap, bytecode, layout->bytecode_start);
	CLEANUP(vec_free)
	struct v8_positions sources =
		v8_read_positions(heap, v8_field(heap, bytecode, layout->bytecode_positions));
	struct reader machine = { { sizes.items, sizes.count } };
	struct reader source = { { opcodes.items, opcodes.count } };
	struct v8_positions positions = { 0 };
	uint32_t offset = reader_uleb128(&machine), character = 0; /* past the prologue */

	while (reader_left(&source) && !machine.failed) {
		struct v8_place place = v8_place_at(&sources, (int64_t)source.offset);
		uint8_t opcode = reader_u8(&source);
		uint32_t scale = opcode < WIDE_PREFIX_COUNT ? opcode + 1 : 0;

		if (place.character != character)
			vec_push(&positions, (struct v8_position){ (int32_t)offset, place });
		character = place.character;
		reader_take(&source,
			    layout->opcode_bytes[scale][scale ? reader_u8(&source) : opcode] -
				    1ULL);
		offset += reader_uleb128(&machine);
	}
	/* A breakpoint changes the bytecode, and the sizes of opcodes may be unknown. */
	if (source.failed || machine.failed || reader_left(&machine))
		vec_free(&positions);
	return positions;
}

struct v8_place v8_place_at(const struct v8_positions *positions, int64_t offset)
{
	size_t past = PARTITION_POINT(i, positions->count, positions->items[i].offset <= offset);

	return past ? positions->items[past - 1].place : (struct v8_place){ 0 };
}
