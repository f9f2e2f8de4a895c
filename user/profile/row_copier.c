#include "profile/row_copier.h"

/* Evaluates `copy` the first time that `row` is asked for. */
#define ONCE(copier, map, row, copy)                                                         \
	((row) == NO_INDEX ? NO_INDEX                                                        \
			   : ((copier)->rows_plus_one[map][row]                              \
				      ?: ((copier)->rows_plus_one[map][row] = (copy) + 1)) - \
				     1)

string_id copy_string(struct row_copier *copier, string_id id)
{
	return ONCE(copier, COPIED_STRINGS, id,
		    profile_intern(copier->to, profile_string(copier->from, id)));
}

static uint32_t add_lib(struct row_copier *copier, struct profile_lib lib)
{
	lib.name = copy_string(copier, lib.name);
	lib.path = copy_string(copier, lib.path);
	lib.debug_path = copy_string(copier, lib.debug_path);
	lib.arch = copy_string(copier, lib.arch);
	lib.code_id = copy_string(copier, lib.code_id);
	lib.breakpad_id = copy_string(copier, lib.breakpad_id);
	return profile_add_lib(copier->to, lib);
}

static uint32_t copy_lib(struct row_copier *copier, uint32_t lib)
{
	return ONCE(copier, COPIED_LIBS, lib, add_lib(copier, *profile_lib(copier->from, lib)));
}

static uint32_t copy_source(struct row_copier *copier, const struct profile_source *source)
{
	string_id filename = copy_string(copier, source->filename);
	uint32_t row = table_intern(&copier->to->sources, &filename, NULL);
	struct profile_source *copy = table_row(&copier->to->sources, row);

	if (source->content && !copy->content)
		copy->content = xstrdup(source->content);
	return row;
}

static uint32_t copy_func(struct row_copier *copier, struct profile_func func)
{
	func.name = copy_string(copier, func.name);
	func.lib = copy_lib(copier, func.lib);
	func.source = ONCE(copier, COPIED_SOURCES, func.source,
			   copy_source(copier, profile_source(copier->from, func.source)));
	return profile_add_func(copier->to, func);
}

static uint32_t copy_symbol(struct row_copier *copier, struct profile_symbol symbol)
{
	symbol.lib = copy_lib(copier, symbol.lib);
	symbol.name = copy_string(copier, symbol.name);
	return profile_add_symbol(copier->to, symbol);
}

static uint32_t add_frame(struct row_copier *copier, struct profile_frame frame)
{
	string_id subcategory = copier->from->categories.items[frame.category]
					.subcategories.items[frame.subcategory];

	frame.func = ONCE(copier, COPIED_FUNCS, frame.func,
			  copy_func(copier, *profile_func(copier->from, frame.func)));
	frame.lib = copy_lib(copier, frame.lib);
	if (frame.symbol != NO_INDEX)
		frame.symbol = copy_symbol(copier, *profile_symbol(copier->from, frame.symbol));
	frame.category = copier->categories.items[frame.category];
	frame.subcategory = profile_add_subcategory(copier->to, frame.category,
						    profile_string(copier->from, subcategory));
	return profile_add_frame(copier->to, frame);
}

static uint32_t copy_frame(struct row_copier *copier, uint32_t frame)
{
	return ONCE(copier, COPIED_FRAMES, frame,
		    add_frame(copier, *profile_frame(copier->from, frame)));
}

uint32_t copy_stack(struct row_copier *copier, uint32_t stack)
{
	uint32_t *copies_plus_one = copier->rows_plus_one[COPIED_STACKS];

	/* No recursion: stacks can be very deep. */
	for (; stack != NO_INDEX && !copies_plus_one[stack];
	     stack = profile_stack(copier->from, stack)->parent)
		vec_push(&copier->path, stack);
	uint32_t copy = stack == NO_INDEX ? NO_INDEX : copies_plus_one[stack] - 1;

	while (copier->path.count) {
		stack = copier->path.items[--copier->path.count];
		uint32_t frame = copy_frame(copier, profile_stack(copier->from, stack)->frame);

		copy = profile_add_stack(copier->to, (struct profile_stack){ copy, frame });
		copies_plus_one[stack] = copy + 1;
	}
	return copy;
}

static uint32_t copy_attributes(struct row_copier *copier, uint32_t set)
{
	const struct profile_attributes *first = profile_attributes(copier->from, set);

	if (set == NO_ATTRIBUTES)
		return set;
	return ONCE(copier, COPIED_ATTRIBUTES, set,
		    profile_set_attribute(copier->to, copy_attributes(copier, first->rest),
					  profile_string(copier->from, first->key),
					  copy_string(copier, first->value)));
}

struct profile_sample copy_sample(struct row_copier *copier, struct profile_sample sample)
{
	sample.stack = copy_stack(copier, sample.stack);
	sample.series = copier->series.items[sample.series];
	sample.attributes = copy_attributes(copier, sample.attributes);
	return sample;
}

struct profile_marker copy_marker(struct row_copier *copier, struct profile_marker marker)
{
	marker.name = copy_string(copier, marker.name);
	marker.stack = copy_stack(copier, marker.stack);
	marker.category = copier->categories.items[marker.category];
	if (marker.schema == NO_INDEX)
		return marker;
	uint32_t next_value = marker.first_value;

	marker.first_value = copier->to->marker_values.count;
	vec_for_each(field, &copier->from->schemas.items[marker.schema].fields) {
		union marker_value value = copier->from->marker_values.items[next_value++];

		if (field->kind == FIELD_STRING)
			value.string = copy_string(copier, value.string);
		vec_push(&copier->to->marker_values, value);
	}
	marker.schema = copier->schemas.items[marker.schema];
	return marker;
}

struct profile_process copy_process(struct row_copier *copier, struct profile_process process)
{
	process.name = copy_string(copier, process.name);
	process.command_line = copy_string(copier, process.command_line);
	process.attributes = copy_attributes(copier, process.attributes);
	return process;
}

struct profile_fact copy_fact(struct row_copier *copier, struct profile_fact fact)
{
	fact.section = copy_string(copier, fact.section);
	fact.label = copy_string(copier, fact.label);
	fact.format = copy_string(copier, fact.format);
	fact.text = copy_string(copier, fact.text);
	return fact;
}

void copy_heading(struct row_copier *copier)
{
	struct profile *to = copier->to;
	const struct profile *from = copier->from;

	to->title = copy_string(copier, from->title);
	to->arguments = copy_string(copier, from->arguments);
	to->system = copy_string(copier, from->system);
	to->cpu_name = copy_string(copier, from->cpu_name);
	to->cpu_count = from->cpu_count;
	to->start_unix_ns = from->start_unix_ns;
	to->begin_ns = from->begin_ns;
	to->end_ns = from->end_ns;
	vec_append(&to->gaps, from->gaps.items, from->gaps.count);
	to->interval_ns = from->interval_ns;
	to->measure = copier->series.items[from->measure];
	to->waits = from->waits;
}

static bool have_same_fields(const struct marker_schema *a, const struct marker_schema *b)
{
	if (a->fields.count != b->fields.count)
		return false;
	for (size_t i = 0; i < a->fields.count; i++)
		if (a->fields.items[i].key != b->fields.items[i].key ||
		    a->fields.items[i].format != b->fields.items[i].format)
			return false;
	return true;
}

/* Two releases may give one name different fields; the later schema then gets a "'" added. */
static uint32_t copy_schema(struct row_copier *copier, const struct marker_schema *original)
{
	struct profile *to = copier->to;
	struct marker_schema schema = {
		.name = copy_string(copier, original->name),
		.description = copy_string(copier, original->description),
		.label = copy_string(copier, original->label),
		.display = original->display,
	};

	vec_for_each(field, &original->fields)
		vec_push(&schema.fields,
			 (struct marker_field){ copy_string(copier, field->key),
						copy_string(copier, field->label),
						copy_string(copier, field->format), field->kind });
	vec_for_each(known, &to->schemas) {
		if (known->name != schema.name)
			continue;
		if (have_same_fields(known, &schema)) {
			vec_free(&schema.fields);
			return known - to->schemas.items;
		}
		AUTO_FREE char *name = xasprintf("%s'", profile_string(to, schema.name));

		schema.name = profile_intern(to, name);
	}
	vec_push(&to->schemas, schema);
	return to->schemas.count - 1;
}

void row_copier_init(struct row_copier *copier, struct profile *to, const struct profile *from)
{
	const size_t counts[COPIED_MAP_COUNT] = {
		[COPIED_STRINGS] = from->strings.strings.count,
		[COPIED_LIBS] = from->libs.count,
		[COPIED_SOURCES] = from->sources.count,
		[COPIED_FUNCS] = from->funcs.count,
		[COPIED_FRAMES] = from->frames.count,
		[COPIED_STACKS] = from->stacks.count,
		[COPIED_ATTRIBUTES] = from->attributes.count,
	};

	*copier = (struct row_copier){ .to = to, .from = from };
	for (size_t map = 0; map < COPIED_MAP_COUNT; map++)
		copier->rows_plus_one[map] = xcalloc(counts[map], sizeof(uint32_t));
	vec_for_each(category, &from->categories)
		vec_push(&copier->categories,
			 profile_add_category(to, profile_string(from, category->name),
					      profile_string(from, category->color)));
	vec_for_each(schema, &from->schemas)
		vec_push(&copier->schemas, copy_schema(copier, schema));
	table_for_each(struct profile_series, series, &from->series)
		vec_push(&copier->series,
			 profile_add_series(
				 to, (struct profile_series){ copy_string(copier, series->name),
							      copy_string(copier, series->unit) }));
}

void row_copier_deinit(struct row_copier *copier)
{
	for (size_t map = 0; map < COPIED_MAP_COUNT; map++)
		free(copier->rows_plus_one[map]);
	vec_free(&copier->categories);
	vec_free(&copier->schemas);
	vec_free(&copier->series);
	vec_free(&copier->path);
}

/* The frames of `first_frames` get the first rows. */
static void rebuild(struct profile *profile, const struct u32_vec *first_frames)
{
	CLEANUP(profile_destroyp) struct profile *other = profile_create();
	CLEANUP(row_copier_deinit) struct row_copier copier;

	row_copier_init(&copier, other, profile);
	copy_heading(&copier);
	vec_for_each(frame, first_frames)
		copy_frame(&copier, *frame);
	vec_for_each(process, &profile->processes)
		vec_push(&other->processes, copy_process(&copier, *process));
	vec_for_each(thread, &profile->threads) {
		thread->name = copy_string(&copier, thread->name);
		vec_for_each(sample, &thread->samples)
			*sample = copy_sample(&copier, *sample);
		vec_for_each(marker, &thread->markers)
			*marker = copy_marker(&copier, *marker);
	}
	vec_for_each(fact, &profile->facts)
		vec_push(&other->facts, copy_fact(&copier, *fact));
	/* The threads and counters move over with their rows, which are then not freed here. */
	vec_append(&other->threads, profile->threads.items, profile->threads.count);
	vec_append(&other->counters, profile->counters.items, profile->counters.count);
	profile->threads.count = profile->counters.count = 0;
	other->blocks = profile->blocks;
	profile->blocks = (struct table){ 0 };

	struct profile compacted = *other;

	*other = *profile;
	*profile = compacted;
}

void profile_compact(struct profile *profile)
{
	rebuild(profile, &(struct u32_vec){ 0 });
}

static int compare_frames(const void *a, const void *b, void *context)
{
	const struct profile *profile = context;
	const struct profile_frame *left = profile_frame(profile, *(const uint32_t *)a);
	const struct profile_frame *right = profile_frame(profile, *(const uint32_t *)b);

	return COMPARE(left->lib, right->lib)
		       ?: strcmp(profile_string(profile, profile_func(profile, left->func)->name),
				 profile_string(profile, profile_func(profile, right->func)->name))
		       ?: COMPARE(left->relative_address, right->relative_address);
}

void profile_sort_frames(struct profile *profile)
{
	CLEANUP(vec_free) struct u32_vec frames = { 0 };

	for (uint32_t frame = 0; frame < profile->frames.count; frame++)
		vec_push(&frames, frame);
	if (frames.count)
		qsort_r(frames.items, frames.count, sizeof(*frames.items), compare_frames, profile);
	rebuild(profile, &frames);
}
