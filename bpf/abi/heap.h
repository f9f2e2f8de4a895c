/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the heap's probes and its sampler share. */
#pragma once

#include "abi/event.h"

enum heap_role {
	HEAP_ENTRY,    /* at or just after a function's first instruction */
	HEAP_LEAVING,  /* at an instruction that returns */
	HEAP_RETURNED, /* the kernel's return probe */
};

enum {
	HEAP_ARGUMENT_LIMIT = 6
};

/* Each is the number of an argument's register, from 1; or 0 if the function takes none such. */
struct heap_arguments {
	uint8_t size, count; /* their product is allocated */
	uint8_t block;	     /* which is freed */
	uint8_t result;	     /* where the new block's address is put, if it is not returned */
};

/* A probe's cookie. */
union heap_site {
	uint64_t cookie;
	struct {
		uint16_t role;
		uint8_t has_return_probe; /* an entry, which a HEAP_RETURNED follows */
		uint8_t aligns;		  /* it may return a part of an inner call's block */
		struct heap_arguments arguments;
	};
};

/* A key of the table of live sampled blocks. */
struct heap_key {
	uint64_t owner; /* differs for each run of each program */
	uint64_t address;
};

/* An EVENT_BLOCK. A block with no former address is that of the thread's last EVENT_ALLOCATION. */
struct block_event {
	struct event header;
	uint64_t owner;
	uint64_t former_address; /* 0 for a new block */
	uint64_t address;	 /* 0 if it is freed, or the table had no room for it */
};

/* Running totals, one for each CPU. */
struct heap_counts {
	uint64_t calls;
	uint64_t thinned_blocks;
	uint64_t lost_bytes;
	uint64_t lost_frees;
};
