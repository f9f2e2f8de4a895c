/* Loading the walk over Python frames on first need; see bpf/runtimes/python/late.h. */
#pragma once

#include "kernel/loader.h"

/* It starts zeroed. */
struct python_programs {
	bool was_needed;
	struct error *error; /* for the source to take, as the need may arise amid events */
};

void python_programs_need(struct python_programs *python, struct loader *loader);
void python_programs_deinit(struct python_programs *python);
