/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What each CPU knows of each event that is sampled, and each thread of its event loop. */
#pragma once

#include "abi/event.h"

enum {
	SAMPLED_EVENT_LIMIT = 16
};

/* See samplers/thinning.h. It starts zeroed. */
struct thinning {
	uint64_t due_ns;
	uint32_t position, chosen; /* fractions of a stratum */
	uint32_t pressure_shift;
	uint32_t capture_cost_ns;
};

struct event_tally {
	struct thinning thinning;
	uint64_t seen; /* by our program, in any task */
	uint64_t lost; /* what the samples stood for that the ring had no room for */
	uint64_t throttles;
};

/* By the thread's id. */
struct loop_thread {
	uint64_t left_ns; /* when it last came back from waiting for events; 0 while it waits */
	uint64_t run;	  /* tells holders of the id, and their programs, apart */
	struct loop_key {
		uint32_t pid;
		int32_t epoll_fd; /* -1 for poll() */
	} loop;
};
