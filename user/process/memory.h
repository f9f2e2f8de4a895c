/*
 * Reading a running process's memory, a page at a time. A read can wait for a disk or for the
 * process, so it is for workers only. The bytes are untrusted, and newer than the sample.
 */
#pragma once

#include "process/mapping.h"

enum {
	MEMORY_PAGE_BYTES = 4096,
	MEMORY_PAGE_LIMIT = 64,	     /* for one sample, and in the cache */
	MEMORY_READ_LIMIT = 1 << 14, /* of uncached reads for one sample */
};

struct memory_page {
	uint64_t runtime_address;
	int64_t read_ns;
	uint64_t round; /* the last in which it was used */
	bool is_present;
	uint8_t bytes[MEMORY_PAGE_BYTES];
};

/* It starts zeroed, and belongs to one thread. */
struct process_memory {
	struct task task;
	uint64_t identity; /* of the program whose pages it has */
	int64_t sample_ns, now_ns;
	uint64_t round;
	struct memory_page *pages;
	size_t page_count;
	size_t read_count;
	bool is_open; /* `fd` outlasts the thread by which it was opened */
	int fd;
	uint32_t leader; /* set after a begin: a thread to try if the task has ended, or 0 */
};

void process_memory_deinit(struct process_memory *memory);
/* Begins the reads for one sample. A page that was read after its time serves as it is. */
void process_memory_begin(struct process_memory *memory, struct task task, uint64_t identity,
			  int64_t sample_ns, int64_t now_ns);
/* From the address to the end of its page, until the next begin; none if absent or over the limit.
 */
struct bytes process_memory_page(struct process_memory *memory, uint64_t runtime_address);
/* The same across pages. */
bool process_memory_copy(struct process_memory *memory, uint64_t runtime_address, void *out,
			 size_t size_bytes);
/* Reads just these bytes, now, and keeps none: for scattered data that the caller caches itself. */
bool process_memory_read(struct process_memory *memory, uint64_t runtime_address, void *out,
			 size_t size_bytes);
