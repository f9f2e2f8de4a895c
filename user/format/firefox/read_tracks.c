/* Reads processes, threads with their samples and markers, and counters. */
#include "format/firefox/reader.h"

/* A table's `time` or `timeDeltas`, read row after row. */
struct clock {
	struct file_array column;
	bool has_deltas;
	int64_t time_ns;
};

static struct clock table_clock(struct file_object table)
{
	bool has_deltas = !json_member(table.node, "time");

	return (struct clock){ member_column(table, has_deltas ? "timeDeltas" : "time", REQUIRED),
			       has_deltas };
}

static inline int64_t clock_next(struct clock *clock, size_t row)
{
	int64_t time_ns = time_at(&clock->column, row) + (clock->has_deltas ? clock->time_ns : 0);

	if (row && time_ns < clock->time_ns)
		reject_at(&clock->column, row, "goes back in time");
	if (time_ns > MAX_TIME_NS)
		reject_at(&clock->column, row, "is out of range");
	return clock->time_ns = time_ns;
}

/* A number times `unit`, rounded. */
static inline int64_t amount_at(const struct file_array *array, size_t row, double unit,
				int64_t max, int64_t if_null)
{
	double amount = number_at(array, row) * unit;

	if (amount >= 0 && amount <= (double)max)
		return llrint(amount);
	if (!isnan(amount))
		reject_at(array, row, "is out of range");
	return if_null;
}

/* How many sampling intervals a weight of 1 stands for. */
static double weight_unit(struct file_object samples)
{
	const struct profile *profile = samples.reader->profile;
	const char *type = profile_string(profile, member_string(samples, "weightType", OPTIONAL));

	if (type && strcmp(type, "tracing-ms") == 0)
		return (double)NS_PER_MS / (double)profile->interval_ns;
	if (type && strcmp(type, "samples") != 0)
		read_fail(samples.reader, "its samples count '%s', not time", type);
	return 1;
}

/*
 * samply and Firefox sample a thread whether it runs or not. So of each of the last `count` rows,
 * only what its CPU time covers was on a CPU, and the rest becomes a wait.
 */
static void set_waits_apart(struct profile *profile, const struct file_array *cpu_times,
			    struct sample_vec *samples, size_t count)
{
	CLEANUP(vec_free) struct sample_vec rows = *samples;
	const int64_t step_ns = profile->interval_ns;
	int64_t spare_ns = 0;

	*samples = (struct sample_vec){ 0 };
	vec_append(samples, rows.items, rows.count - count);
	for (size_t i = 0; i < count; i++) {
		struct profile_sample row = rows.items[rows.count - count + i];
		int64_t ran_ns = row.value;

		if (row.series == SERIES_CPU && !isnan(number_at(cpu_times, i))) {
			spare_ns += row.cpu_ns;
			ran_ns = MIN((spare_ns + step_ns / 2) / step_ns * step_ns, ran_ns);
			spare_ns = MIN(spare_ns - ran_ns, step_ns / 2 - 1);
		}
		if (ran_ns < (int64_t)row.value) {
			struct profile_sample wait = { row.time_ns, row.value - ran_ns, .count = 1,
						       .series = SERIES_WAIT };

			wait.stack = profile_add_wait_stack(profile, row.stack);
			wait.cpu_ns = ran_ns ? 0 : row.cpu_ns;
			vec_push(samples, wait);
			row.value = ran_ns;
			row.count = MIN(row.count, ran_ns / step_ns);
			if (!ran_ns)
				continue;
		}
		vec_push(samples, row);
	}
}

static void read_samples(struct file_object table, struct sample_vec *samples)
{
	struct firefox_reader *reader = table.reader;
	struct file_array stacks = member_column(table, "stack", REQUIRED);
	struct file_array weights = member_column(table, "weight", OPTIONAL);
	struct file_array cpu_times = member_column(table, "threadCPUDelta", OPTIONAL);
	struct file_array series = member_column(table, "series", OPTIONAL);
	struct file_array counts = member_column(table, "count", OPTIONAL);
	struct file_array attributes = member_column(table, "attributes", OPTIONAL);
	struct clock clock = table_clock(table);
	double unit = series.node || !table.length ? 1 : weight_unit(table);
	int64_t max_weight = MIN(MAX_TIME_NS / MAX(reader->profile->interval_ns, 1), UINT32_MAX);

	firefox_list_unstated_series(reader->profile, &reader->unstated_series);
	if (reader->error || !table.length)
		return;
	struct profile_sample *rows = vec_extend(samples, table.length);

	FOR_ROWS(i, table.length, reader) {
		struct profile_sample *sample = &rows[i];
		int64_t cpu_ns =
			amount_at(&cpu_times, i, reader->cpu_unit_ns, MAX_EXACT_INTEGER, 0);

		sample->time_ns = clock_next(&clock, i);
		sample->cpu_ns = MIN(cpu_ns, MAX_SAMPLE_CPU_NS);
		sample->stack = row_at(&stacks, i, &reader->stacks, OPTIONAL);
		if (sample->stack == NO_INDEX)
			continue;
		uint8_t kind = series.node ? row_at(&series, i, &reader->series, REQUIRED)
					   : reader->unstated_series.items[sample->stack];

		sample->series = kind;
		sample->value = profile_step(reader->profile, kind) *
				amount_at(&weights, i, unit,
					  series_is_time(kind) ? max_weight : MAX_EXACT_INTEGER, 1);
		sample->count = counts.node ? integer_at(&counts, i, 0, UINT16_MAX, 1) : 1;
		/* Other writers make one row of several like samples. */
		if (reader->is_foreign && kind == SERIES_CPU && unit == 1)
			sample->count =
				MIN(sample->value / reader->profile->interval_ns, UINT16_MAX);
		if (attributes.node)
			sample->attributes = row_at(&attributes, i, &reader->attributes, REQUIRED);
	}
	if (reader->is_foreign && reader->cpu_unit_ns && !reader->error)
		set_waits_apart(reader->profile, &cpu_times, samples, table.length);
}

/* The way back from write_sample_kinds(). */
static void read_sample_kinds(struct file_object own)
{
	struct firefox_reader *reader = own.reader;
	struct file_object series = member_table(own, "series", OPTIONAL);
	struct file_array names = member_column(series, "name", REQUIRED);
	struct file_array units = member_column(series, "unit", REQUIRED);
	struct file_object sets = member_table(own, "attributes", OPTIONAL);
	struct file_array rests = member_column(sets, "rest", REQUIRED);
	struct file_array keys = member_column(sets, "key", REQUIRED);
	struct file_array values = member_column(sets, "value", REQUIRED);

	vec_push(&reader->series, SERIES_CPU);
	vec_push(&reader->series, SERIES_WAIT);
	vec_push(&reader->attributes, NO_ATTRIBUTES);
	if (series.length > MAX_SERIES - SERIES_OF_TIME_COUNT)
		read_fail(reader, "it has more than the limit of %d measures", MAX_SERIES);
	FOR_ROWS(i, series.length, reader) {
		struct profile_series type = { row_at(&names, i, &reader->strings, REQUIRED),
					       row_at(&units, i, &reader->strings, REQUIRED) };

		vec_push(&reader->series, profile_add_series(reader->profile, type));
	}
	uint32_t measure = member_row(own, "measure", &reader->series);

	if (measure != NO_INDEX && !reader->error)
		reader->profile->measure = measure;
	FOR_ROWS(i, sets.length, reader) {
		uint32_t rest = row_at(&rests, i, &reader->attributes, REQUIRED);
		const char *key = profile_string(reader->profile,
						 row_at(&keys, i, &reader->strings, REQUIRED));
		string_id value = row_at(&values, i, &reader->strings, REQUIRED);

		if (!reader->error)
			vec_push(&reader->attributes,
				 profile_set_attribute(reader->profile, rest, key, value));
	}
}

static union marker_value read_field(struct file_object data, const struct marker_field *field)
{
	const struct profile *profile = data.reader->profile;
	const char *key = profile_string(profile, field->key);
	const struct json_node *node = json_member(data.node, key);
	union marker_value value = { 0 };

	/* Other writers are loose about types; as in the clients, a misfit is no error. */
	if (field->kind == FIELD_NUMBER)
		value.number = isinf(json_number(node)) ? NAN : json_number(node);
	else if (field->kind != FIELD_STRING)
		value.task = member_task(data, key);
	else if (node && node->kind == JSON_STRING)
		value.string = node->string;
	else if (firefox_field_is_indexed(profile_string(profile, field->format)))
		value.string = member_row(data, key, &data.reader->strings);
	else
		value.string = NO_INDEX;
	return value;
}

static void read_marker_data(struct file_object data, struct profile_marker *marker)
{
	struct firefox_reader *reader = data.reader;
	struct profile *profile = reader->profile;
	string_id type = member_string(data, "type", OPTIONAL);

	marker->stack =
		member_row(member_object(data, "cause", OPTIONAL), "stack", &reader->stacks);
	marker->schema = table_index(&reader->schema_names, &type);
	if (marker->schema == NO_INDEX)
		return;
	marker->first_value = profile->marker_values.count;
	vec_for_each(field, &profile->schemas.items[marker->schema].fields)
		vec_push(&profile->marker_values, read_field(data, field));
}

static void read_markers(struct file_object table, struct profile_thread *thread)
{
	struct firefox_reader *reader = table.reader;
	struct file_array names = member_column(table, "name", REQUIRED);
	struct file_array categories = member_column(table, "category", REQUIRED);
	struct file_array phases = member_column(table, "phase", REQUIRED);
	struct file_array starts = member_column(table, "startTime", REQUIRED);
	struct file_array ends = member_column(table, "endTime", REQUIRED);
	struct file_array data = member_column(table, "data", OPTIONAL);

	FOR_ROWS(i, table.length, reader) {
		struct profile_marker marker = {
			.name = row_at(&names, i, &reader->strings, REQUIRED),
			.category = row_at(&categories, i, &reader->categories, REQUIRED),
			.phase = integer_at(&phases, i, MARKER_INSTANT, MARKER_END, MARKER_INSTANT),
		};

		if (marker.phase != MARKER_END)
			marker.start_ns = time_at(&starts, i);
		if (marker.phase == MARKER_INTERVAL || marker.phase == MARKER_END)
			marker.end_ns = time_at(&ends, i);
		read_marker_data(object_at(&data, i, OPTIONAL), &marker);
		vec_push(&thread->markers, marker);
	}
}

/* Where the file has none, one that no other recording shares. */
static uint64_t read_identity(struct file_object own, struct task_id id)
{
	const struct profile *profile = own.reader->profile;
	const char *text = profile_string(profile, member_string(own, "identity", REQUIRED));
	uint64_t parts[] = { profile->start_unix_ns, id.number, id.reuse };

	return text ? strtoull(text, NULL, 16) : hash_bytes(parts, sizeof(parts));
}

static string_id member_name(struct file_object object, const char *key)
{
	string_id name = member_string(object, key, OPTIONAL);

	return name == NO_INDEX ? profile_intern(object.reader->profile, "") : name;
}

/* `pids` is in step with the profile's processes. Yields NULL if the process is known. */
static struct profile_process *add_process(struct file_object object, struct table *pids,
					   uint32_t *row)
{
	struct task_id pid = member_task(object, "pid");
	bool is_new;

	*row = table_intern(pids, &pid, &is_new);
	if (!is_new)
		return NULL;
	vec_push(&object.reader->profile->processes,
		 (struct profile_process){ .pid = pid, .command_line = NO_INDEX });
	return vec_last(&object.reader->profile->processes);
}

static void read_own_process(struct file_object object, struct table *pids)
{
	static const char *const keys[] = { ATTRIBUTE_CGROUP, ATTRIBUTE_CONTAINER };
	uint32_t row, set = member_row(object, "attributes", &object.reader->attributes);
	struct profile_process *process = add_process(object, pids, &row);

	if (!process)
		return;
	process->identity = read_identity(object, process->pid);
	process->name = member_name(object, "name");
	process->command_line = member_string(object, "commandLine", OPTIONAL);
	process->attributes = set == NO_INDEX ? NO_ATTRIBUTES : set;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		process->attributes =
			profile_set_attribute(object.reader->profile, process->attributes, keys[i],
					      member_string(object, keys[i], OPTIONAL));
	process->parent_pid = member_u32(object, "parentPid");
	process->start_ns = member_time(object, "startTime");
	process->end_ns = member_time(object, "endTime");
}

/* In other writers' files, a process is known only through its threads. */
static uint32_t process_of_thread(struct file_object thread, struct table *pids)
{
	uint32_t row;
	struct profile_process *process = add_process(thread, pids, &row);

	if (process) {
		process->identity =
			read_identity((struct file_object){ thread.reader }, process->pid);
		process->name = member_name(
			thread, json_member(thread.node, "processName") ? "processName" : "name");
		process->start_ns = member_time(thread, "processStartupTime");
		process->end_ns = member_time(thread, "processShutdownTime");
	}
	return row;
}

/* The times come first among rows of one instant, so that the row whose CPU time is void stays so.
 */
static void read_thread_samples(struct file_object thread, struct sample_vec *samples)
{
	bool has_others = json_member(thread.node, "otherSamples");
	bool others_are_times = !series_is_time(thread.reader->profile->measure);

	if (has_others && others_are_times)
		read_samples(member_table(thread, "otherSamples", REQUIRED), samples);
	read_samples(member_table(thread, "samples", REQUIRED), samples);
	if (has_others && !others_are_times)
		read_samples(member_table(thread, "otherSamples", REQUIRED), samples);
	if (has_others)
		profile_sort_samples(samples);
}

static void read_thread(struct file_object object, struct file_object own, struct table *pids)
{
	struct profile_thread thread = {
		.tid = member_task(object, "tid"),
		.process = process_of_thread(object, pids),
		.name = member_name(object, "name"),
		.is_main = member_u32(object, "isMainThread"),
		.is_cpu_track = member_u32(own, "isCpuTrack"),
		.start_ns = member_u32(own, "startedEarlier") ? NO_TIME
							      : member_time(object, "registerTime"),
		.end_ns = member_time(object, "unregisterTime"),
	};

	thread.identity = read_identity(own, thread.tid);
	firefox_read_tables(object);
	read_thread_samples(object, &thread.samples);
	read_markers(member_table(object, "markers", REQUIRED), &thread);
	vec_push(&object.reader->profile->threads, thread);
	if (object.node)
		json_node_clear(object.node);
}

/* The way back from write_points(). */
static void read_points(struct file_object table, bool is_own, struct profile_counter *counter)
{
	struct file_array changes = member_column(table, "count", REQUIRED);
	struct clock clock = table_clock(table);
	int64_t level = 0;

	FOR_ROWS(i, table.length, table.reader) {
		int64_t time_ns = clock_next(&clock, i);

		level += integer_at(&changes, i, -MAX_EXACT_INTEGER, MAX_EXACT_INTEGER, 0);
		if (llabs(level) > MAX_TIME_NS)
			reject_at(&changes, i, "is out of range");
		if (i || !is_own || counter->kind != COUNTER_MEMORY)
			vec_push(&counter->points, (struct counter_point){ time_ns, level });
	}
}

static void read_counter(struct file_object object, bool is_own, const struct table *pids)
{
	static const char *const categories[] = FIREFOX_COUNTER_CATEGORIES;
	struct profile *profile = object.reader->profile;
	const char *category = profile_string(profile, member_name(object, "category"));
	struct task_id pid = member_task(object, "pid");
	struct profile_counter counter = { .process = table_index(pids, &pid) };

	while (counter.kind < ARRAY_SIZE(categories) &&
	       strcmp(category, categories[counter.kind]) != 0)
		counter.kind++;
	/* Of another writer's counters, only memory has a unit that we can be sure of. */
	if (counter.kind == ARRAY_SIZE(categories) || (!is_own && counter.kind != COUNTER_MEMORY))
		return;
	if (counter.process == NO_INDEX)
		read_fail(object.reader, "it is corrupt: counters.pid %u is no thread's",
			  pid.number);
	read_points(member_table(object, "samples", is_own ? REQUIRED : OPTIONAL), is_own,
		    &counter);
	vec_push(&profile->counters, counter);
}

void firefox_read_tracks(struct file_object root, struct file_object own)
{
	struct firefox_reader *reader = root.reader;
	CLEANUP(table_deinit) struct table pids = TABLE_INIT(struct task_id, struct task_id);
	struct file_array threads = member_array(root, "threads", REQUIRED);
	struct file_array counters = member_array(root, "counters", OPTIONAL);
	struct file_array own_processes = member_array(own, "processes", REQUIRED);
	struct file_array own_threads = member_array(own, "threads", REQUIRED);

	/* An empty profile's one thread is a stand-in. */
	if (own.node && threads.count == 1 && !own_threads.count)
		threads.count = 0;
	if (own.node && own_threads.count != threads.count)
		read_fail(reader,
			  "it is corrupt: it has %zu threads, but plumbline.threads has %zu",
			  threads.count, own_threads.count);
	read_sample_kinds(own);
	FOR_ROWS(i, own_processes.count, reader)
		read_own_process(object_at(&own_processes, i, REQUIRED), &pids);
	FOR_ROWS(i, threads.count, reader)
		read_thread(object_at(&threads, i, REQUIRED),
			    object_at(&own_threads, i, own.node ? REQUIRED : OPTIONAL), &pids);
	FOR_ROWS(i, counters.count, reader)
		read_counter(object_at(&counters, i, REQUIRED), own.node, &pids);
}
