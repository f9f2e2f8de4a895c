/*
 * Made-up profiles that use every part of `struct profile`: inline, kernel, script, idle and
 * incomplete stacks, a reused pid, a CPU track, markers of each phase, counters and facts.
 */
#pragma once

#include "profile/profile.h"

struct synthetic_options {
	uint64_t seed;
	uint32_t sample_count; /* rows, over all threads */
	bool has_hostile_names;
};

/* Names of functions, threads and processes that would break an output that did not quote them. */
#define SYNTHETIC_HOSTILE_NAMES                                                        \
	{                                                                              \
		"</script><script>alert(1)</script>", "semi;colon 12", "two\nlines\r", \
			"\x1b[31mred", "\"quoted\" \\ <!-- &amp;", "cut \xe2\x82",     \
			"\u65e5\u672c\u8a9e \U0001f525", ""                            \
	}

/* The same options give the same profile. The caller destroys it. */
struct profile *synthetic_profile(struct synthetic_options options);
