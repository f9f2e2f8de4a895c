/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the core is told of a process whose frames a runtime's programs capture. */
#pragma once

#include "abi/event.h"

enum {
	RUNTIME_LIMIT = 16, /* their ids count from 1, in the order in which they are first seen */
	RUNTIME_PROCESS_LIMIT = 4096,
	RUNTIME_FACT_WORDS = 16,
	RUNTIME_THREAD_WORDS = 4,
	/* Before each scratch slot. Runtimes share it, so one may find anything there. */
	RUNTIME_ROOM_BYTES = 40 << 10,
};

struct runtime_process {
	uint64_t runtime;		    /* 0 for none */
	uint64_t facts[RUNTIME_FACT_WORDS]; /* the runtime's own, such as addresses and offsets */
};
