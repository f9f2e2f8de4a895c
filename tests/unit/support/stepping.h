/* What the tools that single-step a program share. */
#pragma once

#include <sys/types.h>

#include "arch.h"

/* A call that has been seen, and has not returned. */
struct seen_call {
	uint64_t cfa, return_address;
};

void read_registers(const struct arch *arch, pid_t tid, struct registers *registers);
/* Waking another CPU twice for each step would take most of the time. Children inherit this. */
void stay_on_one_cpu(void);
