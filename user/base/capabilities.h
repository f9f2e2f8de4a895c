/* The calling thread's capabilities. Threads that it starts later begin with the same. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

/* A set of them is a mask: `CAPABILITY(BPF) | CAPABILITY(PERFMON)`. */
#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

uint64_t capabilities_effective(void);
/* Puts exactly these into effect, of those that the thread holds. */
void capabilities_use(uint64_t mask);
/* Gives up all others for good, and passes none on to a program that it executes. */
void capabilities_keep(uint64_t mask);

static inline bool capabilities_include(int number)
{
	return capabilities_effective() >> number & 1;
}
