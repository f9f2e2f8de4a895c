#include "profile/coarsen.h"

#include <sys/param.h>

enum {
	STEPS_PER_INTERVAL = 50
};

struct grid {
	int64_t step_ns;
	int64_t begin_ns; /* clients count no sample before it */
};

static int64_t rounded(int64_t time_ns, struct grid grid)
{
	return time_ns > grid.begin_ns ? MAX(time_ns - time_ns % grid.step_ns, grid.begin_ns)
				       : time_ns;
}

static void coarsen_samples(struct sample_vec *samples, struct grid grid)
{
	uint64_t owed_ns = 0;
	size_t kept = 0;

	vec_for_each(row, samples) {
		struct profile_sample sample = *row;
		struct profile_sample *last = kept > 1 ? &samples->items[kept - 1] : NULL;

		sample.cpu_ns =
			in_whole_steps(sample.cpu_ns, grid.step_ns, &owed_ns) * grid.step_ns;
		sample.time_ns = rounded(sample.time_ns, grid);
		if (last && sample.stack == NO_INDEX && sample.time_ns == last->time_ns &&
		    series_is_time(last->series))
			last->cpu_ns += sample.cpu_ns;
		else
			samples->items[kept++] = sample;
	}
	samples->count = kept;
}

static void coarsen_thread(struct profile_thread *thread, const struct profile_process *process,
			   struct grid grid)
{
	coarsen_samples(&thread->samples, grid);
	vec_for_each(marker, &thread->markers) {
		int64_t time_ns = marker->start_ns;

		if (marker->phase == MARKER_INSTANT &&
		    (time_ns == thread->start_ns || time_ns == thread->end_ns ||
		     time_ns == process->start_ns || time_ns == process->end_ns))
			marker->start_ns = rounded(time_ns, grid);
	}
	thread->start_ns = rounded(thread->start_ns, grid);
	thread->end_ns = rounded(thread->end_ns, grid);
}

int64_t coarse_step_ns(int64_t interval_ns)
{
	int64_t step_ns = 1;

	while (step_ns * 10 * STEPS_PER_INTERVAL <= interval_ns)
		step_ns *= 10;
	return step_ns;
}

void profile_coarsen(struct profile *profile)
{
	struct grid grid = { coarse_step_ns(profile->interval_ns), profile->begin_ns };

	vec_for_each(thread, &profile->threads)
		coarsen_thread(thread, &profile->processes.items[thread->process], grid);
	vec_for_each(process, &profile->processes) {
		process->start_ns = rounded(process->start_ns, grid);
		process->end_ns = rounded(process->end_ns, grid);
	}
	vec_for_each(counter, &profile->counters)
		vec_for_each(point, &counter->points) {
			point->time_ns = rounded(point->time_ns, grid);
			if (counter->kind == COUNTER_CPU)
				point->level -= point->level % grid.step_ns;
		}
}
