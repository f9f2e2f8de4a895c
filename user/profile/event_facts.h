/* The account of one sampled event, as facts of a profile. Those of windows add up when merged. */
#pragma once

#include "profile/profile.h"

struct event_facts {
	double counted, seen; /* on the whole machine: by the kernel, and by our program */
	double lost;	      /* of the targets' events, since their samples were dropped */
	double throttles;
	double enabled_ms, running_ms; /* over all CPUs; it ran for less if it was multiplexed */
};

void event_facts_add(struct profile *profile, const char *event, const struct event_facts *facts);
/* Zeros for what the profile does not say. */
struct event_facts event_facts_find(const struct profile *profile, const char *event);
