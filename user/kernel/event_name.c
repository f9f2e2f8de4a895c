#include "kernel/event_name.h"

#include <ctype.h>
#include <sched.h>

#include "kernel/model_events.h"
#include "kernel/perf_event.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

static const struct generic_event {
	const char *name;
	uint32_t type;
	uint64_t config;
	const char *alias;
} generic_events[] = {
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations" },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "cycles", HARDWARE(CPU_CYCLES), "cpu-cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "idle-cycles-frontend" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "idle-cycles-backend" },
};

static bool find_generic(const char *name, struct perf_event_attr *attributes)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		const struct generic_event *event = &generic_events[i];

		if (strcasecmp(name, event->name) != 0 &&
		    strcasecmp(name, event->alias ?: event->name) != 0)
			continue;
		attributes->type = event->type;
		attributes->config = event->config;
		return true;
	}
	return false;
}

/* Such as L1-dcache-load-misses. The lists are in the order of the kernel's numbers. */
static bool find_cache(const char *name, struct perf_event_attr *attributes)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
		{ "loads", "load-misses" },
		{ "stores", "store-misses" },
		{ "prefetches", "prefetch-misses" },
	};

	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t i = 0; i < 2 * ARRAY_SIZE(accesses); i++) {
			AUTO_FREE char *whole =
				xasprintf("%s-%s", caches[cache], accesses[i / 2][i % 2]);

			if (strcasecmp(name, whole) != 0)
				continue;
			attributes->type = PERF_TYPE_HW_CACHE;
			attributes->config = cache | i / 2 << 8 | i % 2 << 16;
			return true;
		}
	}
	return false;
}

static bool find_raw(const char *name, struct perf_event_attr *attributes)
{
	char *end;

	if (name[0] != 'r' || !isxdigit((unsigned char)name[1]))
		return false;
	errno = 0;
	attributes->type = PERF_TYPE_RAW;
	attributes->config = strtoull(name + 1, &end, 16);
	return !*end && !errno;
}

/* Without the colon; or NULL. */
static const char *modifiers_of(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon && colon[1] && !colon[1 + strspn(colon + 1, "ukp")] ? colon + 1 : NULL;
}

bool event_is_tracepoint(const char *name)
{
	return strchr(name, ':') && !modifiers_of(name);
}

struct error *event_find(const char *name, struct perf_event_attr *attributes)
{
	const char *modifiers = modifiers_of(name);
	AUTO_FREE char *bare = xstrndup(name, strcspn(name, ":"));

	*attributes = (struct perf_event_attr){ 0 };
	if (modifiers && strchr(modifiers, 'p'))
		return error_usage(
			"precise sampling is not offered, since the stack is copied after "
			"the event; leave out the `p`");
	if (!find_generic(bare, attributes) && !find_cache(bare, attributes) &&
	    !find_raw(bare, attributes))
		TRY(model_event_find(bare, attributes, sizeof(*attributes)));
	attributes->exclude_user = modifiers && !strchr(modifiers, 'u');
	attributes->exclude_kernel = modifiers && !strchr(modifiers, 'k');
	attributes->exclude_hv = modifiers != NULL;
	return NULL;
}

struct string_vec events_of_machine(void)
{
	struct string_vec names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		struct perf_event_attr attributes = { .type = generic_events[i].type,
						      .config = generic_events[i].config,
						      .sample_period = 1 << 20,
						      .disabled = true };
		AUTO_CLOSE int fd = perf_event_open_on_cpu(&attributes, sched_getcpu());

		if (fd >= 0)
			vec_push(&names, xstrdup(generic_events[i].name));
	}
	return names;
}
