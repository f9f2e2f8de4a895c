/* Protocol buffers. A message being written is a vector, to which each call adds a field. */
#pragma once

#include "base/reader.h"
#include "base/vec.h"

enum {
	PROTOBUF_VARINT = 0,
	PROTOBUF_FIXED64 = 1,
	PROTOBUF_BYTES = 2,
	PROTOBUF_FIXED32 = 5,
	PROTOBUF_WIRE_TYPE_BITS = 3,
};

/* With no field number: an element of a packed list. */
static inline void protobuf_varint(struct byte_vec *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(message, value | 0x80);
	vec_push(message, value);
}

/* 0 is every number's default, and is left out. */
static inline void protobuf_number(struct byte_vec *message, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	protobuf_varint(message, field << PROTOBUF_WIRE_TYPE_BITS | PROTOBUF_VARINT);
	protobuf_varint(message, value);
}

static inline void protobuf_fixed64(struct byte_vec *message, unsigned int field, uint64_t value)
{
	protobuf_varint(message, field << PROTOBUF_WIRE_TYPE_BITS | PROTOBUF_FIXED64);
	vec_append(message, &value, sizeof(value));
}

static inline void protobuf_bytes(struct byte_vec *message, unsigned int field, const void *bytes,
				  size_t size_bytes)
{
	protobuf_varint(message, field << PROTOBUF_WIRE_TYPE_BITS | PROTOBUF_BYTES);
	protobuf_varint(message, size_bytes);
	vec_append(message, bytes, size_bytes);
}

static inline void protobuf_text(struct byte_vec *message, unsigned int field, const char *text)
{
	protobuf_bytes(message, field, text, strlen(text));
}

/* Adds an inner message or a packed list, and empties it for the next. */
static inline void protobuf_nest(struct byte_vec *message, unsigned int field,
				 struct byte_vec *inner)
{
	protobuf_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}

/* A field that was read. Start with a message in `rest`, and zeros. */
struct protobuf_field {
	struct reader rest;
	uint64_t number, wire_type, value;
	struct bytes bytes;
};

/* False at the message's end, or if `rest` has failed. */
static inline bool protobuf_next(struct protobuf_field *field)
{
	struct reader *rest = &field->rest;

	if (!reader_left(rest))
		return false;
	uint64_t tag = reader_uleb128(rest);

	*field = (struct protobuf_field){ *rest, tag >> PROTOBUF_WIRE_TYPE_BITS,
					  tag % (1 << PROTOBUF_WIRE_TYPE_BITS) };
	if (field->wire_type == PROTOBUF_VARINT)
		field->value = reader_uleb128(rest);
	else if (field->wire_type == PROTOBUF_BYTES)
		field->bytes = reader_take(rest, reader_uleb128(rest));
	else if (field->wire_type == PROTOBUF_FIXED64 || field->wire_type == PROTOBUF_FIXED32)
		field->value = reader_word(rest, field->wire_type == PROTOBUF_FIXED64);
	else
		reader_fail(rest);
	if (!field->number)
		reader_fail(rest);
	return !rest->failed;
}
