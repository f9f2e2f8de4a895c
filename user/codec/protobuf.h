/* Encoding protocol buffers. A message is a vector of bytes, to which each call adds a field. */
#pragma once

#include "base/vec.h"

enum {
	PROTOBUF_VARINT = 0,
	PROTOBUF_BYTES = 2,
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

static inline void protobuf_bytes(struct byte_vec *message, unsigned int field, const void *bytes,
				  size_t size_bytes)
{
	protobuf_varint(message, field << PROTOBUF_WIRE_TYPE_BITS | PROTOBUF_BYTES);
	protobuf_varint(message, size_bytes);
	vec_append(message, bytes, size_bytes);
}

/* Adds an inner message or a packed list, and empties it for the next. */
static inline void protobuf_nest(struct byte_vec *message, unsigned int field,
				 struct byte_vec *inner)
{
	protobuf_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}
