#include "sampler/cpu_tracks.h"

#include "collect/tracks.h"

/* No process has id 0, so the tracks borrow it: CPU 3 is thread "0.4". */
static uint32_t cpu_track(struct collector *collector, uint32_t cpu)
{
	struct profile *profile = collector->chunk->profile;
	struct cpu_state *state = cpu_state(collector, cpu);

	if (state->track_row != NO_INDEX)
		return state->track_row;
	if (collector->cpu_track_process == NO_INDEX) {
		collector->cpu_track_process = profile->processes.count;
		vec_push(&profile->processes,
			 (struct profile_process){ .name = profile_intern(profile, "CPUs"),
						   .identity = 1,
						   .command_line = NO_INDEX,
						   .start_ns = NO_TIME,
						   .end_ns = NO_TIME });
	}
	AUTO_FREE char *name = xasprintf("CPU %u", cpu);

	state->track_row = profile->threads.count;
	vec_push(&profile->threads,
		 (struct profile_thread){ .tid = { 0, cpu + 1 },
					  .identity = cpu + 1,
					  .process = collector->cpu_track_process,
					  .name = profile_intern(profile, name),
					  .is_cpu_track = true,
					  .start_ns = NO_TIME,
					  .end_ns = NO_TIME });
	track_append(collector, state->track_row, (struct profile_sample){ .stack = NO_INDEX });
	return state->track_row;
}

static char *name_with_id(const struct thread *thread)
{
	return xasprintf("%s (%u)", thread->name, thread->tid);
}

void cpu_tracks_add_sample(struct collector *collector, const struct thread *thread, uint32_t cpu,
			   int64_t time_ns, uint32_t stack, uint32_t weight)
{
	struct chunk *chunk = collector->chunk;
	AUTO_FREE char *name = name_with_id(thread);
	uint32_t root = chunk_add_label(chunk, NO_INDEX, name, CATEGORY_OTHER);

	track_append(
		collector, cpu_track(collector, cpu),
		(struct profile_sample){ .time_ns = time_ns,
					 .value = weight * collector->interval_ns,
					 .cpu_ns = weight * collector->interval_ns,
					 .count = 1,
					 .stack = chunk_copy_stack(chunk, root, chunk, stack) });
}

void cpu_tracks_add_spell(struct collector *collector, const struct thread *thread, uint32_t cpu,
			  int64_t start_ns, int64_t end_ns)
{
	AUTO_FREE char *name = name_with_id(thread);

	track_add_marker(collector, cpu_track(collector, cpu),
			 (struct new_marker){ MARKER_PLAIN, name, start_ns, end_ns, NO_INDEX });
}
