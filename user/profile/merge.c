#include "profile/merge.h"

#include <math.h>
#include <sys/param.h>

#include "profile/advice.h"
#include "profile/heap.h"
#include "profile/row_copier.h"
#include "profile/spans.h"
#include "profile/stalls.h"

#define SUMMED_SECTION "Quality"
/* The longest merged profile, some 18 years. */
#define MAX_SPAN_NS (INT64_C(1) << 59)

/* Each of the merger's tables of keys is in step with one of the profile's vectors. */
struct task_key {
	uint64_t identity;
	uint32_t number;
	uint32_t process; /* of a thread */
};

struct counter_key {
	uint32_t kind, process;
};

struct fact_key {
	string_id section, label;
};

struct merger {
	struct profile *profile;
	struct table processes, threads, counters, facts;
	struct table pid_holders, tid_holders;
	struct span_vec unmarked_gaps;
};

struct renumbering {
	struct task_id old, new;
};

/* One window on its way in. */
struct arrival {
	struct merger *merger;
	const struct profile *window;
	struct row_copier copier;
	int64_t shift_ns;
	struct u32_vec processes, threads; /* the merged row for each of the window's */
	struct table pids, tids;	   /* of struct renumbering */
};

struct merger *merger_create(void)
{
	struct merger *merger = xcalloc(1, sizeof(*merger));

	merger->processes = merger->threads = TABLE_INIT(struct task_key, struct task_key);
	merger->counters = TABLE_INIT(struct counter_key, struct counter_key);
	merger->facts = TABLE_INIT(struct fact_key, struct fact_key);
	merger->pid_holders = merger->tid_holders = TABLE_INIT(uint32_t, struct task_id);
	return merger;
}

void merger_destroy(struct merger *merger)
{
	profile_destroy(merger->profile);
	table_deinit(&merger->processes);
	table_deinit(&merger->threads);
	table_deinit(&merger->counters);
	table_deinit(&merger->facts);
	table_deinit(&merger->pid_holders);
	table_deinit(&merger->tid_holders);
	vec_free(&merger->unmarked_gaps);
	free(merger);
}

static int64_t shifted(const struct arrival *arrival, int64_t time_ns)
{
	return time_ns == NO_TIME ? NO_TIME : time_ns + arrival->shift_ns;
}

static void renumber(struct table *table, struct task_id old, struct task_id new)
{
	((struct renumbering *)table_add(table, &old, NULL))->new = new;
}

static void add_process(struct arrival *arrival, const struct profile_process *original)
{
	struct merger *merger = arrival->merger;
	struct profile_process process = copy_process(&arrival->copier, *original);
	struct task_key key = { process.identity, process.pid.number };
	bool is_new;
	uint32_t row = table_intern(&merger->processes, &key, &is_new);

	if (is_new)
		*vec_extend(&merger->profile->processes, 1) = (struct profile_process){
			.pid = next_holder(&merger->pid_holders, key.number),
			.start_ns = shifted(arrival, process.start_ns),
		};
	struct profile_process *merged = &merger->profile->processes.items[row];

	process.pid = merged->pid;
	process.start_ns = merged->start_ns;
	process.end_ns = shifted(arrival, process.end_ns);
	*merged = process;
	vec_push(&arrival->processes, row);
	renumber(&arrival->pids, original->pid, merged->pid);
}

static void add_thread(struct arrival *arrival, const struct profile_thread *original)
{
	struct merger *merger = arrival->merger;
	struct task_key key = { original->identity, original->tid.number,
				arrival->processes.items[original->process] };
	bool is_new;
	uint32_t row = table_intern(&merger->threads, &key, &is_new);

	if (is_new)
		*vec_extend(&merger->profile->threads, 1) = (struct profile_thread){
			.tid = next_holder(&merger->tid_holders, key.number),
			.identity = key.identity,
			.process = key.process,
			.is_main = original->is_main,
			.is_cpu_track = original->is_cpu_track,
			.start_ns = shifted(arrival, original->start_ns),
		};
	struct profile_thread *merged = &merger->profile->threads.items[row];

	merged->name = copy_string(&arrival->copier, original->name);
	merged->end_ns = shifted(arrival, original->end_ns);
	vec_push(&arrival->threads, row);
	renumber(&arrival->tids, original->tid, merged->tid);
}

static void add_samples(struct arrival *arrival, const struct sample_vec *originals,
			struct sample_vec *samples)
{
	vec_for_each(original, originals) {
		struct profile_sample sample = copy_sample(&arrival->copier, *original);

		sample.time_ns += arrival->shift_ns;
		if (samples->count && sample.time_ns < vec_last(samples)->time_ns)
			sample.time_ns = vec_last(samples)->time_ns;
		vec_push(samples, sample);
	}
}

/* A task that has no track in this window is taken to be the latest holder of its number. */
static struct task_id merged_id(const struct table *renumberings, const struct table *holders,
				struct task_id id)
{
	const struct renumbering *renumbering = table_find(renumberings, &id);

	return renumbering ? renumbering->new : latest_holder(holders, id.number);
}

static struct profile_marker merged_marker(struct arrival *arrival, struct profile_marker marker)
{
	struct merger *merger = arrival->merger;

	marker = copy_marker(&arrival->copier, marker);
	if (marker.phase != MARKER_END)
		marker.start_ns += arrival->shift_ns;
	if (marker.phase == MARKER_INTERVAL || marker.phase == MARKER_END)
		marker.end_ns += arrival->shift_ns;
	if (marker.schema == NO_INDEX)
		return marker;
	uint32_t next_value = marker.first_value;

	vec_for_each(field, &merger->profile->schemas.items[marker.schema].fields) {
		struct task_id *task = &merger->profile->marker_values.items[next_value++].task;

		if (field->kind == FIELD_PID)
			*task = merged_id(&arrival->pids, &merger->pid_holders, *task);
		else if (field->kind == FIELD_TID)
			*task = merged_id(&arrival->tids, &merger->tid_holders, *task);
	}
	return marker;
}

static void add_counter(struct arrival *arrival, const struct profile_counter *original)
{
	struct profile *profile = arrival->merger->profile;
	struct counter_key key = { original->kind, arrival->processes.items[original->process] };
	bool is_new;
	uint32_t row = table_intern(&arrival->merger->counters, &key, &is_new);

	if (is_new)
		vec_push(&profile->counters, (struct profile_counter){ key.kind, key.process });
	__auto_type points = &profile->counters.items[row].points;
	struct counter_point last =
		points->count ? *vec_last(points) : (struct counter_point){ NO_TIME, 0 };
	/* CPU time and energy start again from 0 in each window. */
	uint64_t base = key.kind != COUNTER_MEMORY ? last.level : 0;

	vec_for_each(point, &original->points)
		vec_push(points, (struct counter_point){
					 MAX(shifted(arrival, point->time_ns), last.time_ns),
					 base + point->level });
}

static void add_blocks(struct arrival *arrival)
{
	table_for_each(struct heap_block, original, &arrival->window->blocks) {
		struct heap_block block = *original;

		if (block.freed_ns != NEVER_FREED)
			block.freed_ns += arrival->shift_ns;
		profile_note_block(arrival->merger->profile, block);
	}
}

static void add_fact(struct merger *merger, struct profile_fact fact)
{
	struct profile *profile = merger->profile;
	struct fact_key key = { fact.section, fact.label };
	const char *format = profile_string(profile, fact.format);
	bool is_new;

	if (profile_string_is(profile, fact.section, COST_SECTION))
		return;
	/* Each window numbers its advice in an order of its own. */
	if (profile_string_is(profile, fact.section, ADVICE_SECTION))
		key.label = fact.text;
	uint32_t row = table_intern(&merger->facts, &key, &is_new);

	if (is_new) {
		vec_push(&profile->facts, fact);
		return;
	}
	struct profile_fact *merged = &profile->facts.items[row];

	if (profile_string_is(profile, fact.section, ADVICE_SECTION))
		advice_absorb(profile, merged, fact.label);
	else if (fact.text != NO_INDEX || fact.format != merged->format ||
		 strcmp(profile_string(profile, fact.section), SUMMED_SECTION) != 0)
		*merged = fact;
	else if (strcmp(format, "bytes") == 0)
		merged->number = fmax(fact.number, merged->number);
	else if (strcmp(format, "percentage") != 0)
		merged->number += fact.number;
	else if (fact.number != merged->number)
		merged->number = NAN; /* disputed, and dropped at the end */
}

static void mark_gaps(struct arrival *arrival)
{
	struct profile *profile = arrival->merger->profile;
	AUTO_FREE bool *is_marked = xcalloc(profile->processes.count, sizeof(bool));

	vec_for_each(row, &arrival->threads) {
		struct profile_thread *thread = &profile->threads.items[*row];

		if (is_marked[thread->process])
			continue;
		is_marked[thread->process] = true;
		vec_for_each(gap, &arrival->merger->unmarked_gaps)
			vec_push(&thread->markers,
				 (struct profile_marker){
					 .start_ns = gap->start_ns,
					 .end_ns = gap->end_ns,
					 .name = profile_intern(profile, GAP_MARKER),
					 .schema = NO_INDEX,
					 .stack = NO_INDEX,
					 .phase = MARKER_INTERVAL });
	}
	arrival->merger->unmarked_gaps.count = 0;
}

/* Sets the window's place in time, and makes room for it. */
static struct error *place(struct arrival *arrival)
{
	struct profile *profile = arrival->merger->profile;
	const struct profile *window = arrival->window;
	int64_t begin_ns = window->start_unix_ns - profile->start_unix_ns + window->begin_ns;

	if (begin_ns < profile->end_ns)
		begin_ns = profile->end_ns;
	if (begin_ns + (window->end_ns - window->begin_ns) > MAX_SPAN_NS)
		return error_new("its date is too many years after the first window's");
	if (profile->series.count + window->series.count > MAX_SERIES)
		return error_new("with it, there would be too many measures");
	arrival->shift_ns = begin_ns - window->begin_ns;
	if (begin_ns - profile->end_ns >= MIN_GAP_NS) {
		vec_push(&profile->gaps, (struct span){ profile->end_ns, begin_ns });
		vec_push(&arrival->merger->unmarked_gaps, *vec_last(&profile->gaps));
	}
	vec_for_each(gap, &window->gaps)
		vec_push(&profile->gaps, (struct span){ gap->start_ns + arrival->shift_ns,
							gap->end_ns + arrival->shift_ns });
	profile->end_ns = window->end_ns + arrival->shift_ns;
	profile->interval_ns = MIN(profile->interval_ns, window->interval_ns);
	return NULL;
}

static void arrival_deinit(struct arrival *arrival)
{
	row_copier_deinit(&arrival->copier);
	vec_free(&arrival->processes);
	vec_free(&arrival->threads);
	table_deinit(&arrival->pids);
	table_deinit(&arrival->tids);
}

struct error *merger_add(struct merger *merger, const struct profile *window)
{
	CLEANUP(arrival_deinit) struct arrival arrival = { .merger = merger, .window = window };
	bool is_first = !merger->profile;

	arrival.pids = arrival.tids = TABLE_INIT(struct task_id, struct renumbering);
	if (is_first)
		merger->profile = profile_create();
	else
		TRY(place(&arrival));
	row_copier_init(&arrival.copier, merger->profile, window);
	if (is_first)
		copy_heading(&arrival.copier);
	vec_for_each(process, &window->processes)
		add_process(&arrival, process);
	vec_for_each(thread, &window->threads)
		add_thread(&arrival, thread);
	if (merger->unmarked_gaps.count && window->threads.count)
		mark_gaps(&arrival);
	/* Only now are all the tasks known that a marker may name. */
	for (size_t i = 0; window->threads.items && i < window->threads.count; i++) {
		struct profile_thread *thread =
			&merger->profile->threads.items[arrival.threads.items[i]];

		add_samples(&arrival, &window->threads.items[i].samples, &thread->samples);
		vec_for_each(marker, &window->threads.items[i].markers)
			vec_push(&thread->markers, merged_marker(&arrival, *marker));
	}
	vec_for_each(counter, &window->counters)
		add_counter(&arrival, counter);
	add_blocks(&arrival);
	vec_for_each(fact, &window->facts)
		add_fact(merger, copy_fact(&arrival.copier, *fact));
	return NULL;
}

struct profile *merger_finish(struct merger *merger)
{
	struct profile *profile = TAKE(merger->profile);

	if (!profile)
		return NULL;
	vec_keep(fact, &profile->facts, !isnan(fact->number));
	profile_settle_heap(profile);
	profile_join_stalls(profile);
	return profile;
}
