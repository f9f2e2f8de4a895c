/*
 * The attributes that threads have published, as the kernel copied them. In a chunk, a sample's
 * `attributes` is the number of one such copy. Each is decoded once, when the chunk is named, by
 * which time the names of OpenTelemetry's numbered keys are known too.
 */
#pragma once

#include "abi/attributes.h"
#include "base/reader.h"
#include "base/table.h"

/* Number 0 is NO_ATTRIBUTES, and this one stands for any that found no room. */
enum {
	PUBLISHED_DROPPED = 1,
	PUBLISHED_FIRST
};

struct published_copy {
	struct published_key {
		uint64_t hash;
		uint32_t process; /* its row */
		uint32_t is_partial;
	} key;
	uint32_t offset, size_bytes;
};

struct published_keys {
	uint32_t process;
	struct string_vec names; /* owned */
};

struct published {
	struct table copies;
	struct byte_vec bytes;
	struct table keys;   /* of struct published_keys */
	struct table shares; /* how many bytes each process has taken */
};

void published_init(struct published *published);
void published_deinit(struct published *published);

/* Takes a BLOCK_ATTRIBUTES' data, and returns its number. `is_new` may be NULL. */
uint32_t published_add(struct published *published, uint32_t process, struct bytes entries,
		       bool is_partial, bool *is_new);
/* Copies the names. */
void published_name_keys(struct published *published, uint32_t process,
			 const struct string_vec *names);

static inline const struct published_copy *published_copy(const struct published *published,
							  uint32_t number)
{
	return table_row(&published->copies, number - PUBLISHED_FIRST);
}

static inline struct bytes published_entries(const struct published *published,
					     const struct published_copy *copy)
{
	return bytes_slice((struct bytes){ published->bytes.items, published->bytes.count },
			   copy->offset, copy->size_bytes);
}

/* Start with the entries in `rest`, and zeros. */
struct published_pair {
	struct reader rest;
	struct reader numbered; /* what is left of a thread context's pairs */
	bool is_cut;
	enum {
		PAIR_NAMED,
		PAIR_NUMBERED, /* `key_number` stands for the key */
		PAIR_IDS,      /* the value is a trace id and a span id */
		PAIR_CUT,      /* a thread context was too long, or ends within a pair */
	} kind;
	struct bytes key, value;
	uint8_t key_number;
};

bool published_next(struct published_pair *pair);
