#include "profile/profile.h"

#include "profile/heap.h"

struct profile *profile_create(void)
{
	static const char *const built_in[CATEGORY_BUILT_IN_COUNT][2] = {
		[CATEGORY_OTHER] = { "Other", "grey" },
		[CATEGORY_USER] = { "User", "yellow" },
		[CATEGORY_KERNEL] = { "Kernel", "orange" },
		[CATEGORY_IDLE] = { "Idle", "transparent" },
		[CATEGORY_LABEL] = { "Label", "blue" },
	};
	struct profile *profile = xcalloc(1, sizeof(*profile));

	*profile = (struct profile){
		.arguments = NO_INDEX,
		.system = NO_INDEX,
		.cpu_name = NO_INDEX,
		.libs = TABLE_INIT(struct profile_lib, struct profile_lib),
		.sources = TABLE_INIT(string_id, struct profile_source),
		.symbols = TABLE_INIT(struct profile_symbol, struct profile_symbol),
		.funcs = TABLE_INIT(struct profile_func, struct profile_func),
		.frames = TABLE_INIT(struct profile_frame, struct profile_frame),
		.stacks = TABLE_INIT(struct profile_stack, struct profile_stack),
		.series = TABLE_INIT(struct profile_series, struct profile_series),
		.attributes = TABLE_INIT(struct profile_attributes, struct profile_attributes),
		.blocks = TABLE_INIT(uint64_t, struct heap_block),
	};
	profile->title = profile_intern(profile, "Plumbline");
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		profile_add_category(profile, built_in[i][0], built_in[i][1]);
	string_id unit = profile_intern(profile, "nanoseconds");

	profile_add_series(profile,
			   (struct profile_series){ profile_intern(profile, "cpu"), unit });
	profile_add_series(profile,
			   (struct profile_series){ profile_intern(profile, "wait"), unit });
	profile_add_attributes(profile,
			       (struct profile_attributes){ NO_INDEX, NO_INDEX, NO_INDEX });
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	vec_for_each(category, &profile->categories)
		vec_free(&category->subcategories);
	table_for_each(struct profile_source, source, &profile->sources)
		free(source->content);
	vec_for_each(schema, &profile->schemas)
		vec_free(&schema->fields);
	vec_for_each(thread, &profile->threads)
		thread_deinit(thread);
	vec_for_each(counter, &profile->counters)
		vec_free(&counter->points);
	string_table_deinit(&profile->strings);
	table_deinit(&profile->libs);
	table_deinit(&profile->sources);
	table_deinit(&profile->symbols);
	table_deinit(&profile->funcs);
	table_deinit(&profile->frames);
	table_deinit(&profile->stacks);
	table_deinit(&profile->series);
	table_deinit(&profile->attributes);
	table_deinit(&profile->blocks);
	vec_free(&profile->categories);
	vec_free(&profile->schemas);
	vec_free(&profile->marker_values);
	vec_free(&profile->processes);
	vec_free(&profile->threads);
	vec_free(&profile->counters);
	vec_free(&profile->facts);
	vec_free(&profile->gaps);
	free(profile);
}

uint8_t profile_add_category(struct profile *profile, const char *name, const char *color)
{
	struct profile_category category = { .name = profile_intern(profile, name) };

	for (size_t i = 0; i < profile->categories.count; i++)
		if (profile->categories.items[i].name == category.name)
			return i;
	if (profile->categories.count > UINT8_MAX)
		return CATEGORY_OTHER;
	category.color = profile_intern(profile, color);
	vec_push(&category.subcategories, profile_intern(profile, "Other"));
	vec_push(&profile->categories, category);
	return profile->categories.count - 1;
}

uint8_t profile_add_subcategory(struct profile *profile, uint8_t category, const char *name)
{
	struct u32_vec *names = &profile->categories.items[category].subcategories;
	string_id id = profile_intern(profile, name);

	for (size_t i = 0; i < names->count; i++)
		if (names->items[i] == id)
			return i;
	if (names->count > UINT8_MAX)
		return 0;
	vec_push(names, id);
	return names->count - 1;
}

uint32_t profile_add_label_frame(struct profile *profile, const char *name, uint8_t category,
				 uint32_t func_flags)
{
	struct profile_func func = {
		.name = profile_intern(profile, name),
		.lib = NO_INDEX,
		.source = NO_INDEX,
		.flags = func_flags,
	};
	struct profile_frame frame = {
		.func = profile_add_func(profile, func),
		.lib = NO_INDEX,
		.relative_address = NO_INDEX,
		.symbol = NO_INDEX,
		.category = category,
	};

	return profile_add_frame(profile, frame);
}

uint32_t profile_add_wait_stack(struct profile *profile, uint32_t stack)
{
	if (stack != NO_INDEX && profile_leaf(profile, stack)->category == CATEGORY_IDLE)
		return stack;
	uint32_t frame = profile_add_label_frame(profile, FRAME_OFF_CPU, CATEGORY_IDLE, 0);

	return profile_add_stack(profile, (struct profile_stack){ stack, frame });
}

static void add_fact(struct profile *profile, const char *section, const char *label,
		     const char *format, const char *text, double number)
{
	vec_push(&profile->facts, (struct profile_fact){ profile_intern(profile, section),
							 profile_intern(profile, label),
							 profile_intern(profile, format),
							 profile_intern(profile, text), number });
}

void profile_add_text_fact(struct profile *profile, const char *section, const char *label,
			   const char *text)
{
	add_fact(profile, section, label, "string", text, 0);
}

void profile_add_number_fact(struct profile *profile, const char *section, const char *label,
			     const char *format, double number)
{
	add_fact(profile, section, label, format, NULL, number);
}

const char *profile_fact_text(const struct profile *profile, const char *section, const char *label)
{
	vec_for_each(fact, &profile->facts)
		if (profile_string_is(profile, fact->section, section) &&
		    profile_string_is(profile, fact->label, label))
			return profile_string(profile, fact->text);
	return NULL;
}

enum field_kind marker_field_kind(const char *format)
{
	static const char *const textual[] = {
		"string",  "unique-string",	  "url", "file-path", "sanitized-string",
		"flow-id", "terminating-flow-id",
	};

	for (size_t i = 0; i < ARRAY_SIZE(textual); i++)
		if (strcmp(format, textual[i]) == 0)
			return FIELD_STRING;
	if (strcmp(format, "pid") == 0)
		return FIELD_PID;
	return strcmp(format, "tid") == 0 ? FIELD_TID : FIELD_NUMBER;
}

void profile_sort_samples(struct sample_vec *samples)
{
	/* The sort takes times as unsigned. */
	vec_for_each(sample, samples)
		sample->time_ns ^= INT64_MIN;
	sort_by_leading_u64(samples->items, samples->count, sizeof(*samples->items));
	vec_for_each(sample, samples)
		sample->time_ns ^= INT64_MIN;
}

void profile_remap_stacks(struct profile *profile, const uint32_t *new_stacks)
{
	vec_for_each(thread, &profile->threads) {
		vec_for_each(sample, &thread->samples)
			if (sample->stack != NO_INDEX)
				sample->stack = new_stacks[sample->stack];
		vec_for_each(marker, &thread->markers)
			if (marker->stack != NO_INDEX)
				marker->stack = new_stacks[marker->stack];
	}
}

void profile_drop_threads(struct profile *profile)
{
	AUTO_FREE uint32_t *rows_plus_one = xcalloc(profile->processes.count, sizeof(uint32_t));
	uint32_t kept = 0;

	vec_for_each(thread, &profile->threads) {
		if (thread->process == NO_INDEX)
			thread_deinit(thread);
		else
			rows_plus_one[thread->process] = true;
	}
	for (size_t i = 0; i < profile->processes.count; i++)
		rows_plus_one[i] = rows_plus_one[i] ? ++kept : 0;
	vec_keep(process, &profile->processes, rows_plus_one[process - profile->processes.items]);
	vec_keep(thread, &profile->threads, thread->process != NO_INDEX);
	vec_for_each(thread, &profile->threads)
		thread->process = rows_plus_one[thread->process] - 1;
	vec_for_each(counter, &profile->counters) {
		counter->process = rows_plus_one[counter->process] - 1;
		if (counter->process == NO_INDEX || !counter->points.count)
			vec_free(&counter->points);
	}
	vec_keep(counter, &profile->counters, counter->points.count);
}
