/*
 * The unwind data of a jitdump. Stacks are unwound as they arrive, so unlike the names, this
 * follows the file as it grows, and holds the data of the code that is in place at the latest
 * sample.
 */
#pragma once

#include "arch.h"
#include "runtime/jit/dump_records.h"

struct jit_unwind_entry {
	uint64_t start, size_bytes;
	uint64_t code_offset; /* of the file's copy of the code */
	struct byte_vec eh_frame;
};

/* It starts zeroed, and serves one file. */
struct jit_unwind_data {
	struct dump_cursor cursor;
	struct dump_record pending; /* unwind data whose load is to come; its offset is 0 if none */
	int64_t current_until_ns;   /* the entries are right for samples before this time */
	int64_t last_query_ns;
	VEC(struct jit_unwind_entry) entries; /* ascending and disjoint */
	size_t held_bytes;
};

/* A frame in generated code. Times are on the clock of the file's writer. */
struct jit_unwind_query {
	int fd;
	int64_t time_ns;
	int64_t written_ns; /* the file has what was written before this time, at least */
	const struct arch *arch;
	uint64_t runtime_address;
	struct bytes code; /* what was at that address; empty if not known */
};

/* The rule may borrow from `data`, until the next call. */
bool jit_unwind_rule(struct jit_unwind_data *data, const struct jit_unwind_query *query,
		     struct rule *rule);
void jit_unwind_data_deinit(struct jit_unwind_data *data);
