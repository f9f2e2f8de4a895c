#include "format/untimed.h"

#include <sys/param.h>

#include "base/text.h"

#define MAX_TOTAL_NS (UINT64_C(1) << 59)
#define MAX_INSTANT_VALUE ((UINT64_C(1) << 53) - 1)

struct process_key {
	string_id name;
	uint32_t pid, attributes;
};

void untimed_init(struct untimed *untimed, struct profile *empty)
{
	*untimed = (struct untimed){ empty, TABLE_INIT(struct process_key, struct process_key),
				     TABLE_INIT(struct untimed_owner, struct untimed_owner),
				     TABLE_INIT(uint32_t, struct task_id),
				     TABLE_INIT(uint32_t, struct task_id) };
}

void untimed_deinit(struct untimed *untimed)
{
	table_deinit(&untimed->processes);
	table_deinit(&untimed->threads);
	table_deinit(&untimed->pid_holders);
	table_deinit(&untimed->tid_holders);
}

uint8_t untimed_category(const char *name)
{
	static const char *const waits[] = { FRAME_SLEEPING, FRAME_WAITING_FOR_IO,
					     FRAME_WAITING_FOR_CPU, FRAME_OFF_CPU };

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (strcmp(name, waits[i]) == 0)
			return CATEGORY_IDLE;
	if (text_starts_with(name, FRAME_INCOMPLETE_PREFIX))
		return CATEGORY_OTHER;
	return text_ends_with(name, "_[k]") ? CATEGORY_KERNEL : CATEGORY_USER;
}

static struct sample_vec *samples_of(struct untimed *untimed, struct untimed_owner owner)
{
	struct profile *profile = untimed->profile;
	struct process_key key = { owner.process, owner.pid, owner.attributes };
	bool is_new_process, is_new_thread;
	uint32_t process = table_intern(&untimed->processes, &key, &is_new_process);
	uint32_t thread = table_intern(&untimed->threads, &owner, &is_new_thread);

	if (is_new_process)
		vec_push(&profile->processes,
			 (struct profile_process){
				 .pid = next_holder(&untimed->pid_holders, owner.pid),
				 .identity = process + 1,
				 .name = owner.process == NO_INDEX ? profile->title : owner.process,
				 .command_line = NO_INDEX,
				 .attributes = owner.attributes,
				 .start_ns = NO_TIME,
				 .end_ns = NO_TIME });
	if (is_new_thread) {
		vec_push(&profile->threads,
			 (struct profile_thread){
				 .tid = next_holder(&untimed->tid_holders, owner.tid),
				 .identity = thread + 1,
				 .process = process,
				 .name = owner.thread == NO_INDEX
						 ? profile->processes.items[process].name
						 : owner.thread,
				 .is_main = is_new_process,
				 .start_ns = NO_TIME,
				 .end_ns = NO_TIME });
		/* The first row's CPU time is ignored. */
		vec_push(&vec_last(&profile->threads)->samples,
			 (struct profile_sample){ .stack = NO_INDEX });
	}
	return &profile->threads.items[thread].samples;
}

/* Bytes and counts take no time. */
static struct error *add_instant(struct untimed *untimed, struct untimed_owner owner,
				 struct profile_sample sample, unsigned __int128 value)
{
	if (value > MAX_INSTANT_VALUE)
		return error_new("it has a value above the limit of 2^53");
	if (!value)
		return NULL;
	struct sample_vec *samples = samples_of(untimed, owner);

	sample.time_ns = vec_last(samples)->time_ns;
	sample.value = value;
	sample.count = 1;
	vec_push(samples, sample);
	return NULL;
}

struct error *untimed_add(struct untimed *untimed, struct untimed_owner owner,
			  struct profile_sample sample, unsigned __int128 value_ns, uint64_t count)
{
	const uint64_t interval_ns = untimed->profile->interval_ns;
	const uint64_t most_ns = MIN(MAX_SAMPLE_CPU_NS / interval_ns, INT32_MAX) * interval_ns;

	if (untimed->profile->stacks.count > UNTIMED_MAX_STACKS)
		return error_new("it has more than the limit of %d paths of calls",
				 UNTIMED_MAX_STACKS);
	if (!series_is_time(sample.series))
		return add_instant(untimed, owner, sample, value_ns);
	if (value_ns > MAX_TOTAL_NS - untimed->total_ns)
		return error_new("its weights add up to more than the limit of 18 years");
	untimed->total_ns += value_ns;
	if (sample.series == SERIES_WAIT)
		sample.stack = profile_add_wait_stack(untimed->profile, sample.stack);
	for (; value_ns; value_ns -= sample.value) {
		struct sample_vec *samples = samples_of(untimed, owner);

		sample.value = MIN(value_ns, most_ns);
		sample.time_ns = vec_last(samples)->time_ns + sample.value;
		sample.cpu_ns = sample.series == SERIES_CPU ? sample.value : 0;
		sample.count = MIN(count, UINT16_MAX);
		count -= sample.count;
		vec_push(samples, sample);
	}
	return NULL;
}

void untimed_finish(struct untimed *untimed, int64_t length_ns)
{
	struct profile *profile = untimed->profile;

	profile->end_ns = MIN((uint64_t)length_ns, MAX_TOTAL_NS);
	vec_for_each(thread, &profile->threads) {
		int64_t last_ns = vec_last(&thread->samples)->time_ns;

		if (!length_ns)
			profile->end_ns = MAX(profile->end_ns, last_ns + 1);
		/* A track may stand for many threads, and so hold more time than went by. */
		vec_for_each(sample, &thread->samples)
			if (last_ns >= profile->end_ns)
				sample->time_ns =
					(__int128)sample->time_ns * (profile->end_ns - 1) / last_ns;
	}
	profile_add_text_fact(profile, "Recording", FACT_SAMPLE_TIMES,
			      "Unknown: the samples are laid end to end");
}
