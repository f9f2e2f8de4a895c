#include "sampler/samplers.h"

#include "sampler/cpu/cpu.h"
#include "sampler/event/events.h"
#include "sampler/heap/heap.h"
#include "sampler/power/power.h"
#include "sampler/probe/probes.h"
#include "sampler/stall/stalls.h"
#include "sampler/wait/wait.h"

/* Each returns NULL if it is not asked for. */
static struct sampler *(*const table[])(const struct sampler_options *) = {
	cpu_sampler_create,   probe_sampler_create, heap_sampler_create,  wait_sampler_create,
	event_sampler_create, stall_sampler_create, power_sampler_create,
};

struct sampler *samplers_create(const struct sampler_options *options)
{
	struct sampler *first = NULL, **link = &first;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if ((*link = table[i](options)))
			link = &(*link)->next;
	return first;
}
