#include "collect/counters.h"

#include "base/clock.h"

/* Points are this far apart, so that they cost a fraction of what the samples do. */
enum {
	INTERVALS_PER_POINT = 10
};
#define SHORTEST_POINT_GAP_NS (10 * NS_PER_MS)
/* A process seen for less than this has no curve worth a track. */
#define SHORTEST_CURVE_NS (50 * NS_PER_MS)

static int64_t point_gap_ns(const struct collector *collector)
{
	return MAX(INTERVALS_PER_POINT * collector->interval_ns, SHORTEST_POINT_GAP_NS);
}

static void add_point(struct collector *collector, struct profile_counter *counter,
		      const struct live_counter *live)
{
	int64_t time_ns = chunk_time(collector, live->time_ns);

	if (counter->points.items)
		time_ns = MAX(time_ns, vec_last(&counter->points)->time_ns);
	vec_push(&counter->points, (struct counter_point){ time_ns, live->level });
	collector->chunk->timeline_bytes += sizeof(struct counter_point);
}

static void update(struct collector *collector, const struct process *process,
		   struct live_counter *live, enum counter_kind kind)
{
	struct profile *profile = collector->chunk->profile;
	int64_t gap_ns = point_gap_ns(collector);

	if (process->row == NO_INDEX)
		return;
	if (live->row == NO_INDEX) {
		live->row = profile->counters.count;
		vec_push(&profile->counters, (struct profile_counter){ kind, process->row });
	}
	struct profile_counter *counter = &profile->counters.items[live->row];
	const struct counter_point *last =
		counter->points.items ? vec_last(&counter->points) : NULL;

	if (!last || (live->level != last->level &&
		      chunk_time(collector, live->time_ns) >= last->time_ns + gap_ns))
		add_point(collector, counter, live);
}

void counters_add_cpu(struct collector *collector, struct process *process, int64_t time_ns,
		      int64_t used_ns)
{
	if (!collector->options.cpu_counters)
		return;
	if (process->cpu.row == NO_INDEX) {
		process->cpu.time_ns = process->start_ns;
		update(collector, process, &process->cpu, COUNTER_CPU);
	}
	process->cpu.level += used_ns;
	process->cpu.time_ns = time_ns;
	update(collector, process, &process->cpu, COUNTER_CPU);
}

void counters_set_memory(struct collector *collector, struct process *process, int64_t time_ns,
			 int64_t resident_pages)
{
	if (!collector->options.memory_counters || resident_pages <= 0)
		return;
	process->memory.level = resident_pages * getpagesize();
	process->memory.time_ns = time_ns;
	update(collector, process, &process->memory, COUNTER_MEMORY);
}

/* A counter that is left without points is dropped when the chunk is sealed. */
static void finish(struct collector *collector, struct live_counter *live)
{
	if (live->row != NO_INDEX) {
		struct profile_counter *counter =
			&collector->chunk->profile->counters.items[live->row];
		int64_t time_ns = chunk_time(collector, live->time_ns);

		if (time_ns - counter->points.items[0].time_ns <
			    MAX(SHORTEST_CURVE_NS, point_gap_ns(collector)) ||
		    (counter->kind == COUNTER_CPU && !live->level))
			vec_free(&counter->points);
		else if (time_ns > vec_last(&counter->points)->time_ns)
			add_point(collector, counter, live);
	}
	*live = LIVE_COUNTER_INIT;
}

void counters_finish(struct collector *collector, struct process *process)
{
	finish(collector, &process->memory);
	finish(collector, &process->cpu);
}
