#include "synthetic.h"

#include <math.h>

#include "base/clock.h"
#include "test.h"

enum {
	FUNCTION_COUNT = 300,
	CALLEES_EACH = 6,
	FUNCTION_BYTES = 0x80,
	LIB_SERVER = 0,
	LIB_C,
	LIB_KERNEL,
};

struct generator {
	struct profile *profile;
	struct synthetic_options options;
	uint8_t script_category;
};

static const char *const hostile_names[] = SYNTHETIC_HOSTILE_NAMES;

static uint32_t roll(struct generator *generator, uint32_t bound)
{
	return random_below(&generator->options.seed, bound);
}

static void add_lib(struct profile *profile, const char *path, const char *build_id)
{
	struct profile_lib lib = {
		.name = profile_intern(profile, basename(path)),
		.path = profile_intern(profile, path),
		.debug_path = profile_intern(profile, path),
		.arch = profile_intern(profile, "x86_64"),
		.code_id = profile_intern(profile, build_id),
		.breakpad_id = profile_intern(profile, "000000000000000000000000000000000"),
	};

	profile_add_lib(profile, lib);
}

static uint32_t push(struct profile *profile, uint32_t stack, uint32_t frame)
{
	return profile_add_stack(profile, (struct profile_stack){ stack, frame });
}

static uint32_t push_label(struct profile *profile, uint32_t stack, const char *name,
			   uint8_t category)
{
	return push(profile, stack, profile_add_label_frame(profile, name, category, 0));
}

static uint32_t add_source(struct profile *profile, const char *filename, const char *content)
{
	struct profile_source key = { profile_intern(profile, filename) };
	struct profile_source *source = table_add(&profile->sources, &key, NULL);

	if (content && !source->content)
		source->content = xstrdup(content);
	return table_index(&profile->sources, &key);
}

/* Function `number` has an inlined call at its offset 0 if it is in the server. */
static uint32_t push_native(struct profile *profile, uint32_t stack, uint32_t lib, const char *name,
			    uint32_t number, uint32_t offset)
{
	bool has_lines = lib == LIB_SERVER;
	struct profile_func func = {
		.name = profile_intern(profile, name),
		.lib = lib,
		.source = has_lines ? add_source(profile, "/src/server.c", NULL) : NO_INDEX,
		.line = has_lines ? 10 * number + 1 : 0,
	};
	struct profile_symbol symbol = { lib, 0x1000 + number * FUNCTION_BYTES, func.name,
					 FUNCTION_BYTES };
	struct profile_frame frame = {
		.func = profile_add_func(profile, func),
		.lib = lib,
		.relative_address = symbol.relative_address + 4 * offset,
		.symbol = profile_add_symbol(profile, symbol),
		.line = has_lines ? func.line + 1 + offset : 0,
		.column = has_lines ? offset : 0,
		.category = lib == LIB_KERNEL ? CATEGORY_KERNEL : CATEGORY_USER,
	};

	stack = push(profile, stack, profile_add_frame(profile, frame));
	if (!has_lines || offset)
		return stack;
	func.name = profile_intern(profile, "inlined_mix");
	func.source = add_source(profile, "/src/mix.h", NULL);
	func.line = 1;
	frame.func = profile_add_func(profile, func);
	frame.line = 2;
	frame.inline_depth = 1;
	return push(profile, stack, profile_add_frame(profile, frame));
}

static uint32_t push_script(struct generator *generator, uint32_t stack)
{
	struct profile *profile = generator->profile;
	struct profile_func func = {
		.name = profile_intern(profile, "handle"),
		.lib = NO_INDEX,
		.source = add_source(profile, "/src/app.py",
				     "def handle():\n    return \"</script>\"\n"),
		.line = 1,
		.flags = FUNC_IS_SCRIPT,
	};
	struct profile_frame frame = {
		.func = profile_add_func(profile, func),
		.lib = NO_INDEX,
		.relative_address = NO_INDEX,
		.symbol = NO_INDEX,
		.line = 2,
		.category = generator->script_category,
		.subcategory =
			profile_add_subcategory(profile, generator->script_category, "Compiled"),
	};

	return push(profile, stack, profile_add_frame(profile, frame));
}

/* A walk through a fixed call graph, in which a function's first callees are the likeliest. */
static uint32_t random_stack(struct generator *generator)
{
	struct profile *profile = generator->profile;
	uint32_t stack, number = 0;

	if (roll(generator, 50))
		stack = push_native(
			profile,
			push_native(profile, NO_INDEX, LIB_SERVER, "_start", FUNCTION_COUNT, 1),
			LIB_SERVER, "main", FUNCTION_COUNT + 1, 1);
	else
		stack = push_label(profile, NO_INDEX, FRAME_INCOMPLETE_PREFIX "no unwind rule]",
				   CATEGORY_OTHER);
	for (uint32_t depth = 1 + roll(generator, 9); depth--;) {
		char name[32];

		number = (number * 7 + 1 + roll(generator, 1 + roll(generator, CALLEES_EACH))) %
			 FUNCTION_COUNT;
		snprintf(name, sizeof(name), "%s_%u", number % 3 ? "work" : "parse", number);
		stack = push_native(profile, stack, number % 5 ? LIB_SERVER : LIB_C,
				    generator->options.has_hostile_names &&
						    number < ARRAY_SIZE(hostile_names)
					    ? hostile_names[number]
					    : name,
				    number, depth ? number % 4 : roll(generator, 4));
	}
	if (!roll(generator, 10))
		stack = push_script(generator, stack);
	if (!roll(generator, 5))
		stack = push_native(profile, stack, LIB_KERNEL, "do_syscall_64", 0, 1);
	return stack;
}

static void add_schema(struct profile *profile)
{
	static const char *const fields[][2] = {
		{ "reason", "unique-string" },
		{ "note", "string" },
		{ "waker", "tid" },
		{ "owner", "pid" },
		{ "delay", "duration" },
	};
	struct marker_schema schema = {
		.name = profile_intern(profile, "Blocked"),
		.description = profile_intern(profile, "The thread was asleep."),
		.label = profile_intern(profile, "{marker.data.reason}"),
		.display = SHOW_IN_CHART | SHOW_IN_TABLE,
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		vec_push(&schema.fields,
			 (struct marker_field){ profile_intern(profile, fields[i][0]),
						profile_intern(profile, fields[i][0]),
						profile_intern(profile, fields[i][1]),
						marker_field_kind(fields[i][1]) });
	vec_push(&profile->schemas, schema);
}

static void add_blocked_marker(struct generator *generator, struct profile_thread *thread,
			       int64_t start_ns, const struct profile_sample *sample)
{
	struct profile *profile = generator->profile;
	const struct profile_thread *waker =
		&profile->threads.items[roll(generator, profile->threads.count)];
	const char *note = generator->options.has_hostile_names
				   ? hostile_names[roll(generator, ARRAY_SIZE(hostile_names))]
				   : "on a pipe";

	vec_push(&thread->markers, (struct profile_marker){
					   .start_ns = start_ns,
					   .end_ns = sample->time_ns,
					   .name = profile->schemas.items[0].name,
					   .first_value = profile->marker_values.count,
					   .stack = sample->stack,
					   .phase = MARKER_INTERVAL,
					   .category = CATEGORY_IDLE,
				   });
	union marker_value *values = vec_extend(&profile->marker_values, 5);

	values[0].string = profile_intern(profile, "sleeping");
	values[1].string = roll(generator, 2) ? profile_intern(profile, note) : NO_INDEX;
	if (roll(generator, 4)) {
		values[2].task = waker->tid;
		values[3].task = profile->processes.items[waker->process].pid;
	}
	values[4].number = roll(generator, 2) ? roll(generator, 1000) / 7.0 : NAN;
}

static void add_plain_marker(struct profile *profile, struct profile_thread *thread,
			     enum marker_phase phase, int64_t time_ns)
{
	vec_push(&thread->markers,
		 (struct profile_marker){
			 .start_ns = phase == MARKER_END ? 0 : time_ns,
			 .end_ns = phase == MARKER_END ? time_ns : 0,
			 .name = profile_intern(profile,
						phase == MARKER_INSTANT ? "Tick" : "Request"),
			 .schema = NO_INDEX,
			 .stack = NO_INDEX,
			 .phase = phase,
		 });
}

static void fill_thread(struct generator *generator, struct profile_thread *thread, uint32_t count)
{
	struct profile *profile = generator->profile;
	int64_t time_ns = thread->start_ns == NO_TIME ? 0 : thread->start_ns;

	vec_push(&thread->samples,
		 (struct profile_sample){ .time_ns = time_ns, .stack = NO_INDEX });
	for (uint32_t i = 1; i < count; i++) {
		struct profile_sample sample = { .stack = random_stack(generator),
						 .value = profile->interval_ns,
						 .count = 1 };
		bool sleeps = !roll(generator, 20);

		if (sleeps) {
			sample.stack = push_label(profile, sample.stack,
						  roll(generator, 3) ? FRAME_SLEEPING
								     : FRAME_WAITING_FOR_IO,
						  CATEGORY_IDLE);
			sample.series = SERIES_WAIT;
			sample.value += roll(generator, 30) * profile->interval_ns;
		} else {
			sample.cpu_ns = profile->interval_ns - roll(generator, 2000);
		}
		sample.time_ns = time_ns + sample.value + roll(generator, 2000);
		if (sleeps)
			add_blocked_marker(generator, thread, time_ns, &sample);
		if (i % 25 == 5 || i % 25 == 15 || i % 25 == 20)
			add_plain_marker(profile, thread,
					 i % 25 == 5	? MARKER_START
					 : i % 25 == 15 ? MARKER_END
							: MARKER_INSTANT,
					 sample.time_ns);
		vec_push(&thread->samples, sample);
		time_ns = sample.time_ns;
	}
	if (thread->start_ns != NO_TIME)
		thread->end_ns = time_ns;
	if (time_ns >= profile->end_ns)
		profile->end_ns = time_ns + profile->interval_ns;
}

static void add_process(struct profile *profile, struct task_id pid, const char *name,
			const char *cgroup, int64_t start_ns)
{
	AUTO_FREE char *command_line = xasprintf("%s --port %u", name, 8000 + pid.number);
	uint32_t set = profile_set_attribute(profile, NO_ATTRIBUTES, ATTRIBUTE_CGROUP,
					     profile_intern(profile, cgroup));

	if (cgroup && strstr(cgroup, "docker"))
		set = profile_set_attribute(profile, set, ATTRIBUTE_CONTAINER,
					    profile_intern(profile, "0123456789ab"));
	vec_push(&profile->processes, (struct profile_process){
					      .pid = pid,
					      .identity = hash_bytes(&pid, sizeof(pid)),
					      .name = profile_intern(profile, name),
					      .command_line = profile_intern(profile, command_line),
					      .attributes = set,
					      .parent_pid = 1,
					      .start_ns = start_ns,
					      .end_ns = NO_TIME,
				      });
}

/* A thread of the latest process. With no name, it is the main one. */
static struct profile_thread *add_thread(struct profile *profile, uint32_t tid, const char *name)
{
	const struct profile_process *process = vec_last(&profile->processes);
	struct task_id id = name ? (struct task_id){ tid } : process->pid;

	vec_push(&profile->threads,
		 (struct profile_thread){
			 .tid = id,
			 .identity = ~hash_bytes(&id, sizeof(id)),
			 .process = profile->processes.count - 1,
			 .name = name ? profile_intern(profile, name) : process->name,
			 .is_main = !name,
			 .start_ns = process->start_ns,
			 .end_ns = NO_TIME,
		 });
	return vec_last(&profile->threads);
}

static void add_tasks(struct profile *profile, bool is_hostile)
{
	add_process(profile, (struct task_id){ 100 }, "server", "/system.slice/server.service",
		    NO_TIME);
	add_thread(profile, 0, NULL);
	add_thread(profile, 101, "worker");
	add_thread(profile, 102, "worker");
	add_process(profile, (struct task_id){ 200 }, "cc1", NULL, 2 * NS_PER_MS);
	add_thread(profile, 0, NULL);
	add_process(profile, (struct task_id){ 200, 1 }, "cc1", "/user.slice", 5 * NS_PER_MS);
	add_thread(profile, 0, NULL);
	add_process(profile, (struct task_id){ 300 }, is_hostile ? hostile_names[0] : "cache",
		    "/system.slice/docker-0123456789ab.scope", NO_TIME);
	add_thread(profile, 0, NULL);
	add_thread(profile, 301, is_hostile ? hostile_names[3] : "evictor");
	add_process(profile, (struct task_id){ 0 }, "CPUs", NULL, NO_TIME);
	add_thread(profile, 1, "CPU 0")->is_cpu_track = true;
}

static void add_counters(struct generator *generator, const struct profile_thread *main_thread)
{
	struct profile_counter memory = { COUNTER_MEMORY, main_thread->process };
	struct profile_counter cpu = { COUNTER_CPU, main_thread->process };
	int64_t cpu_ns = 0;

	for (size_t i = 0; i < main_thread->samples.count; i++) {
		const struct profile_sample *sample = &main_thread->samples.items[i];

		cpu_ns += sample->cpu_ns;
		if (i % 10)
			continue;
		vec_push(&memory.points,
			 (struct counter_point){ sample->time_ns, (1024 + roll(generator, 512))
									  << 12 });
		vec_push(&cpu.points, (struct counter_point){ sample->time_ns, cpu_ns });
	}
	vec_push(&generator->profile->counters, memory);
	vec_push(&generator->profile->counters, cpu);
}

struct profile *synthetic_profile(struct synthetic_options options)
{
	struct profile *profile = profile_create();
	struct generator generator = { profile, options,
				       profile_add_category(profile, "Python", "green") };

	profile->title = profile_intern(profile, "synthetic");
	profile->arguments = profile_intern(profile, "server --port 8100");
	profile->system = profile_intern(profile, "Linux x86_64");
	profile->cpu_count = 2;
	profile->start_unix_ns = INT64_C(1700000000123) * NS_PER_MS;
	profile->interval_ns = NS_PER_MS;
	add_lib(profile, "/opt/demo/server", "000102030405060708090a0b0c0d0e0f10111213");
	add_lib(profile, "/usr/lib/libc.so.6", "2222222222222222222222222222222222222222");
	add_lib(profile, "[kernel]", NULL);
	add_schema(profile);
	add_tasks(profile, options.has_hostile_names);
	vec_for_each(thread, &profile->threads) {
		struct profile_process *process = &profile->processes.items[thread->process];

		fill_thread(&generator, thread, options.sample_count / profile->threads.count);
		process->end_ns = thread->end_ns;
		if (thread->is_main)
			add_counters(&generator, thread);
	}
	profile_add_number_fact(profile, "Settings", "Rate", "integer", 1000);
	profile_add_text_fact(profile, "Settings", "Targets", "every process");
	profile_add_number_fact(profile, "Quality", "Lost samples", "integer", 3);
	profile_add_number_fact(profile, "Quality", "Peak memory", "bytes",
				(20 + roll(&generator, 10)) << 20);
	profile_add_number_fact(profile, "Quality", "Complete stacks", "percentage",
				0.9 + roll(&generator, 1000) / 30000.0);
	return profile;
}
