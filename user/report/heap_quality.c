#include "report/heap_quality.h"

#include <math.h>

#include "profile/heap.h"
#include "report/quality.h"

/* The kernel's ways into a probe: a breakpoint, a single step, and a return's system call. */
static bool is_probe_handler(const struct profile *profile, const struct profile_frame *frame)
{
	static const char *const parts[] = { "exc_int3", "exc_debug", "el0_dbg",
					     "el0_brk",	 "uprobe",    "uretprobe" };
	const char *name = profile_string(profile, profile_func(profile, frame->func)->name);

	for (size_t i = 0; frame->category == CATEGORY_KERNEL && i < ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

struct probe_cost {
	double ms, share; /* of all CPU samples; neither is finite if they cannot tell */
};

static struct probe_cost find_cost(const struct profile *profile)
{
	AUTO_FREE bool *is_probe = xcalloc(profile->stacks.count, sizeof(bool));
	double probe_ns = 0, all_ns = 0;

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		is_probe[stack] = (parent != NO_INDEX && is_probe[parent]) ||
				  is_probe_handler(profile, profile_leaf(profile, stack));
	}
	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples) {
			if (thread->is_cpu_track || sample->series != SERIES_CPU ||
			    sample->stack == NO_INDEX)
				continue;
			all_ns += (double)sample->value;
			probe_ns += is_probe[sample->stack] ? (double)sample->value : 0;
		}
	return probe_ns ? (struct probe_cost){ ns_to_ms(probe_ns), probe_ns / all_ns }
			: (struct probe_cost){ NAN, NAN };
}

static double figure(const struct profile *profile, const char *label)
{
	return fmax(fact_number(profile, QUALITY_SECTION, label), 0);
}

static void print_cost(const struct terminal *terminal, const struct profile *profile)
{
	struct probe_cost cost = find_cost(profile);
	double calls = figure(profile, QUALITY_HEAP_CALLS);

	if (isfinite(cost.ms))
		terminal_say(
			terminal,
			"Probing %.0f calls to allocators cost at least %s of CPU, which is %s of "
			"the samples.",
			calls, number_text(CELL_MS, cost.ms).text,
			number_text(CELL_SHARE, cost.share).text);
	else
		terminal_say(terminal, "%.0f calls to allocators were probed.", calls);
}

void heap_quality_print(const struct terminal *terminal, const struct profile *profile)
{
	if (profile_block_series(profile) == NO_INDEX)
		return;
	print_cost(terminal, profile);
	if (figure(profile, QUALITY_HEAP_LATE))
		terminal_say(terminal,
			     "New processes allocated unseen for %s in all, until their probes "
			     "were in place.",
			     number_text(CELL_MS, figure(profile, QUALITY_HEAP_LATE_TIME)).text);
	if (figure(profile, QUALITY_HEAP_MISSED))
		terminal_say(terminal,
			     "Allocators not probed, as their processes were too short or too "
			     "many: %.0f.",
			     figure(profile, QUALITY_HEAP_MISSED));
	if (figure(profile, QUALITY_HEAP_THINNED))
		terminal_say(terminal,
			     "%.0f blocks came too fast to be sampled; others count for them.",
			     figure(profile, QUALITY_HEAP_THINNED));
	if (figure(profile, QUALITY_HEAP_LOST))
		terminal_say(terminal, "Lost: %s of allocations; raise --buffer-size.",
			     number_text(CELL_BYTES, figure(profile, QUALITY_HEAP_LOST)).text);
	if (figure(profile, QUALITY_HEAP_UNTRACKED))
		terminal_say(terminal,
			     "The table of live blocks was full: %.0f sampled blocks count as "
			     "allocated but not as retained. Raise --heap-interval.",
			     figure(profile, QUALITY_HEAP_UNTRACKED));
}

void heap_quality_put(struct json_writer *json, const struct profile *profile)
{
	if (profile_block_series(profile) == NO_INDEX)
		return;
	json_begin_object(json, "heap");
	json_put_double(json, "probed_calls", figure(profile, QUALITY_HEAP_CALLS));
	json_put_double(json, "probe_cpu_ms", find_cost(profile).ms);
	json_put_double(json, "late_probings", figure(profile, QUALITY_HEAP_LATE));
	json_put_double(json, "late_ms", figure(profile, QUALITY_HEAP_LATE_TIME));
	json_put_double(json, "missed_probings", figure(profile, QUALITY_HEAP_MISSED));
	json_put_double(json, "thinned_blocks", figure(profile, QUALITY_HEAP_THINNED));
	json_put_double(json, "lost_bytes", figure(profile, QUALITY_HEAP_LOST));
	json_put_double(json, "untracked_blocks", figure(profile, QUALITY_HEAP_UNTRACKED));
	json_end_object(json);
}
