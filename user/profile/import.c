#include "profile/import.h"

/* Evaluates `copy` the first time that `row` is asked for. */
#define ONCE(import, map, row, copy)                                                         \
	((row) == NO_INDEX ? NO_INDEX                                                        \
			   : ((import)->rows_plus_one[map][row]                              \
				      ?: ((import)->rows_plus_one[map][row] = (copy) + 1)) - \
				     1)

string_id import_string(struct import *import, string_id id)
{
	return ONCE(import, IMPORT_STRINGS, id,
		    profile_intern(import->to, profile_string(import->from, id)));
}

static uint32_t copy_lib(struct import *import, struct profile_lib lib)
{
	lib.name = import_string(import, lib.name);
	lib.path = import_string(import, lib.path);
	lib.debug_path = import_string(import, lib.debug_path);
	lib.arch = import_string(import, lib.arch);
	lib.code_id = import_string(import, lib.code_id);
	lib.breakpad_id = import_string(import, lib.breakpad_id);
	return profile_add_lib(import->to, lib);
}

static uint32_t import_lib(struct import *import, uint32_t lib)
{
	return ONCE(import, IMPORT_LIBS, lib, copy_lib(import, *profile_lib(import->from, lib)));
}

static uint32_t copy_source(struct import *import, const struct profile_source *source)
{
	string_id filename = import_string(import, source->filename);
	uint32_t row = table_intern(&import->to->sources, &filename, NULL);
	struct profile_source *copy = table_row(&import->to->sources, row);

	if (source->content && !copy->content)
		copy->content = xstrdup(source->content);
	return row;
}

static uint32_t copy_func(struct import *import, struct profile_func func)
{
	func.name = import_string(import, func.name);
	func.lib = import_lib(import, func.lib);
	func.source = ONCE(import, IMPORT_SOURCES, func.source,
			   copy_source(import, profile_source(import->from, func.source)));
	return profile_add_func(import->to, func);
}

static uint32_t copy_symbol(struct import *import, struct profile_symbol symbol)
{
	symbol.lib = import_lib(import, symbol.lib);
	symbol.name = import_string(import, symbol.name);
	return profile_add_symbol(import->to, symbol);
}

static uint32_t copy_frame(struct import *import, struct profile_frame frame)
{
	string_id subcategory = import->from->categories.items[frame.category]
					.subcategories.items[frame.subcategory];

	frame.func = ONCE(import, IMPORT_FUNCS, frame.func,
			  copy_func(import, *profile_func(import->from, frame.func)));
	frame.lib = import_lib(import, frame.lib);
	if (frame.symbol != NO_INDEX)
		frame.symbol = copy_symbol(import, *profile_symbol(import->from, frame.symbol));
	frame.category = import->categories.items[frame.category];
	frame.subcategory = profile_add_subcategory(import->to, frame.category,
						    profile_string(import->from, subcategory));
	return profile_add_frame(import->to, frame);
}

static uint32_t import_frame(struct import *import, uint32_t frame)
{
	return ONCE(import, IMPORT_FRAMES, frame,
		    copy_frame(import, *profile_frame(import->from, frame)));
}

uint32_t import_stack(struct import *import, uint32_t stack)
{
	uint32_t *copies_plus_one = import->rows_plus_one[IMPORT_STACKS];

	/* No recursion: stacks can be very deep. */
	for (; stack != NO_INDEX && !copies_plus_one[stack];
	     stack = profile_stack(import->from, stack)->parent)
		vec_push(&import->path, stack);
	uint32_t copy = stack == NO_INDEX ? NO_INDEX : copies_plus_one[stack] - 1;

	while (import->path.count) {
		stack = import->path.items[--import->path.count];
		uint32_t frame = import_frame(import, profile_stack(import->from, stack)->frame);

		copy = profile_add_stack(import->to, (struct profile_stack){ copy, frame });
		copies_plus_one[stack] = copy + 1;
	}
	return copy;
}

struct profile_marker import_marker(struct import *import, struct profile_marker marker)
{
	marker.name = import_string(import, marker.name);
	marker.stack = import_stack(import, marker.stack);
	marker.category = import->categories.items[marker.category];
	if (marker.schema == NO_INDEX)
		return marker;
	uint32_t next_value = marker.first_value;

	marker.first_value = import->to->marker_values.count;
	vec_for_each(field, &import->from->schemas.items[marker.schema].fields) {
		union marker_value value = import->from->marker_values.items[next_value++];

		if (field->kind == FIELD_STRING)
			value.string = import_string(import, value.string);
		vec_push(&import->to->marker_values, value);
	}
	marker.schema = import->schemas.items[marker.schema];
	return marker;
}

struct profile_process import_process(struct import *import, struct profile_process process)
{
	process.name = import_string(import, process.name);
	process.command_line = import_string(import, process.command_line);
	process.cgroup = import_string(import, process.cgroup);
	process.container = import_string(import, process.container);
	return process;
}

struct profile_fact import_fact(struct import *import, struct profile_fact fact)
{
	fact.section = import_string(import, fact.section);
	fact.label = import_string(import, fact.label);
	fact.format = import_string(import, fact.format);
	fact.text = import_string(import, fact.text);
	return fact;
}

void import_heading(struct import *import)
{
	struct profile *to = import->to;
	const struct profile *from = import->from;

	to->title = import_string(import, from->title);
	to->arguments = import_string(import, from->arguments);
	to->system = import_string(import, from->system);
	to->cpu_name = import_string(import, from->cpu_name);
	to->cpu_count = from->cpu_count;
	to->start_unix_ns = from->start_unix_ns;
	to->begin_ns = from->begin_ns;
	to->end_ns = from->end_ns;
	to->interval_ns = from->interval_ns;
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
static uint32_t copy_schema(struct import *import, const struct marker_schema *original)
{
	struct profile *to = import->to;
	struct marker_schema schema = {
		.name = import_string(import, original->name),
		.description = import_string(import, original->description),
		.label = import_string(import, original->label),
		.display = original->display,
	};

	vec_for_each(field, &original->fields)
		vec_push(&schema.fields,
			 (struct marker_field){ import_string(import, field->key),
						import_string(import, field->label),
						import_string(import, field->format),
						field->kind });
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

void import_init(struct import *import, struct profile *to, const struct profile *from)
{
	const size_t counts[IMPORT_MAP_COUNT] = {
		[IMPORT_STRINGS] = from->strings.strings.count,
		[IMPORT_LIBS] = from->libs.count,
		[IMPORT_SOURCES] = from->sources.count,
		[IMPORT_FUNCS] = from->funcs.count,
		[IMPORT_FRAMES] = from->frames.count,
		[IMPORT_STACKS] = from->stacks.count,
	};

	*import = (struct import){ .to = to, .from = from };
	for (size_t map = 0; map < IMPORT_MAP_COUNT; map++)
		import->rows_plus_one[map] = xcalloc(counts[map], sizeof(uint32_t));
	vec_for_each(category, &from->categories)
		vec_push(&import->categories,
			 profile_add_category(to, profile_string(from, category->name),
					      profile_string(from, category->color)));
	vec_for_each(schema, &from->schemas)
		vec_push(&import->schemas, copy_schema(import, schema));
}

void import_deinit(struct import *import)
{
	for (size_t map = 0; map < IMPORT_MAP_COUNT; map++)
		free(import->rows_plus_one[map]);
	vec_free(&import->categories);
	vec_free(&import->schemas);
	vec_free(&import->path);
}

/* The frames of `first_frames` get the first rows. */
static void rebuild(struct profile *profile, const struct u32_vec *first_frames)
{
	CLEANUP(profile_destroyp) struct profile *other = profile_create();
	CLEANUP(import_deinit) struct import import;

	import_init(&import, other, profile);
	import_heading(&import);
	vec_for_each(frame, first_frames)
		import_frame(&import, *frame);
	vec_for_each(process, &profile->processes)
		vec_push(&other->processes, import_process(&import, *process));
	vec_for_each(thread, &profile->threads) {
		thread->name = import_string(&import, thread->name);
		vec_for_each(sample, &thread->samples)
			sample->stack = import_stack(&import, sample->stack);
		vec_for_each(marker, &thread->markers)
			*marker = import_marker(&import, *marker);
	}
	vec_for_each(fact, &profile->facts)
		vec_push(&other->facts, import_fact(&import, *fact));
	/* The threads and counters move over with their rows, which are then not freed here. */
	vec_append(&other->threads, profile->threads.items, profile->threads.count);
	vec_append(&other->counters, profile->counters.items, profile->counters.count);
	profile->threads.count = profile->counters.count = 0;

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
