/*
 * The bounds-checked, little-endian byte reader under every binary parser.
 *
 * Failure is sticky: a read past the end yields zeros, sets `failed` and leaves nothing to read, so
 * a parser reads a whole record and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. */
struct bytes {
	const uint8_t *data;
	size_t size;
};

struct reader {
	struct bytes bytes;
	size_t offset;
	bool failed;
};

static inline size_t reader_left(const struct reader *reader)
{
	return reader->bytes.size - reader->offset;
}

static inline void reader_fail(struct reader *reader)
{
	reader->failed = true;
	reader->offset = reader->bytes.size;
}

/* The next `size` bytes, or none if there are fewer. */
static inline struct bytes reader_take(struct reader *reader, uint64_t size)
{
	if (size > reader_left(reader)) {
		reader_fail(reader);
		return (struct bytes){ 0 };
	}
	if (!size)
		return (struct bytes){ 0 };
	reader->offset += size;
	return (struct bytes){ reader->bytes.data + reader->offset - size, size };
}

static inline struct reader reader_at(struct bytes bytes, uint64_t offset)
{
	struct reader reader = { .bytes = bytes };

	reader_take(&reader, offset);
	return reader;
}

/* Part of `bytes`, or none if it does not lie wholly inside them. */
static inline struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size)
{
	struct reader reader = reader_at(bytes, offset);

	return reader_take(&reader, size);
}

static inline void reader_copy(struct reader *reader, void *out, size_t size)
{
	struct bytes taken = reader_take(reader, size);

	if (taken.data)
		memcpy(out, taken.data, size);
	else
		memset(out, 0, size);
}

#define DEFINE_READ(name, type)                             \
	static inline type name(struct reader *reader)      \
	{                                                   \
		type value;                                 \
		reader_copy(reader, &value, sizeof(value)); \
		return value;                               \
	}
DEFINE_READ(reader_u8, uint8_t)
DEFINE_READ(reader_u16, uint16_t)
DEFINE_READ(reader_u32, uint32_t)
DEFINE_READ(reader_u64, uint64_t)
#undef DEFINE_READ

static inline uint64_t reader_word(struct reader *reader, bool is_64_bit)
{
	return is_64_bit ? reader_u64(reader) : reader_u32(reader);
}

static inline uint64_t reader_leb128(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = reader_u8(reader);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= ~0ULL << (shift + 7);
		return value;
	}
	reader_fail(reader);
	return 0;
}

static inline uint64_t reader_uleb128(struct reader *reader)
{
	return reader_leb128(reader, false);
}

static inline int64_t reader_sleb128(struct reader *reader)
{
	return (int64_t)reader_leb128(reader, true);
}

/* A NUL-terminated string inside the bytes, or "" on failure. */
static inline const char *reader_string(struct reader *reader)
{
	size_t left = reader_left(reader);
	size_t length = left ? strnlen((const char *)reader->bytes.data + reader->offset, left) : 0;

	return (const char *)reader_take(reader, length + 1).data ?: "";
}

/* The same, at an offset in a table of strings. */
static inline const char *bytes_string(struct bytes strings, uint64_t offset)
{
	struct reader reader = reader_at(strings, offset);

	return reader_string(&reader);
}
