/*
 * Which code has been at each of a set of addresses, and when. Only the entries that cover
 * these addresses are kept, so memory does not grow with the file. A file is read from end to end
 * the first time; later, its index says which of the older entries matter.
 */
#pragma once

#include "runtime/jit/file_buffer.h"
#include "runtime/jit/files.h"

/* Code came to `start` at some time between the two. They are equal if the file gives times. */
struct jit_load {
	uint64_t start;
	int64_t earliest_ns, latest_ns;
	uint64_t name_offset;  /* in the file; 0 if the code is unknown */
	uint64_t lines_offset; /* 0 if it has none */
	uint64_t moved_index;  /* plus one: the name is that of the code with this index */
};

struct jit_address {
	uint64_t runtime_address;
	VEC(struct jit_load) loads; /* in order of time */
};

struct jit_history {
	VEC(struct jit_address) addresses; /* ascending */
	int64_t begin_ns, end_ns;	   /* the times that will be asked about */
	const struct jit_files *files;
	const struct jit_file *file;
	uint32_t file_bytes;
	bool is_dump, has_entries;
	bool is_indexing; /* entries go to the index, for as long as they are before `begin_ns` */
	size_t load_count, work;
	struct file_buffer buffer;
};

/* For addresses in any order, and perhaps repeated. */
void jit_history_init(struct jit_history *history, struct u64_vec addresses, int64_t begin_ns,
		      int64_t end_ns);
void jit_history_deinit(struct jit_history *history);
/* Fills it in from the better of the two files. False if neither is of use. */
bool jit_history_read(struct jit_history *history, const struct jit_files *files);

/* The loads, any of which may have been at an address, and for how long that answer holds. */
struct jit_candidates {
	const struct jit_load *loads;
	size_t count;
	int64_t from_ns, until_ns;
};

struct jit_candidates jit_history_find(const struct jit_history *history, uint64_t runtime_address,
				       int64_t time_ns);

/* The rest is for the files' parsers. */

/* Sets the load's times by when the file was seen to grow past its name. */
void jit_history_date(const struct jit_history *history, struct jit_load *load);
/* `span` has all that the file says of the load; it is zeros if that is half written. False if no
 * more entries are wanted. */
bool jit_history_add(struct jit_history *history, struct jit_load load, uint64_t size_bytes,
		     struct jit_span span);
