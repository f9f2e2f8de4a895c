/* Writes the page. flame_tree.js describes the data that it is given. */
#include "format/page/flame.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/user.h"
#include "codec/atomic_file.h"
#include "codec/json_writer.h"
#include "profile/call_tree.h"

/* Declares a string that holds a file. mk/web.mk tells make of the dependency. */
#define EMBED_TEXT(name, path)                                                                  \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED_TEXT(flame_page, "web/flame.html");
EMBED_TEXT(flame_style, "web/flame.css");
EMBED_TEXT(flame_tree_script, "web/flame_tree.js");
EMBED_TEXT(flame_canvas_script, "web/flame_canvas.js");
EMBED_TEXT(flame_page_script, "web/flame_page.js");

struct function_key {
	uint32_t name, library; /* in `texts`; the library may be none */
};

struct function {
	struct function_key key;
	uint32_t category; /* in `texts` */
	bool is_significant;
};

struct load_key {
	uint32_t group, node, is_wait;
};

/* The samples of one group of threads that end in one node. */
struct load {
	struct load_key key;
	double samples[2]; /* by side, in the measure's steps */
};

/* The call tree of one profile or of two. A group is the processes of one name. */
struct graph {
	const struct flame_difference *difference; /* NULL for one profile */
	const struct flame_side *sides;
	int side_count;
	struct string_table texts, groups;
	struct table functions, nodes, loads;
};

static void graph_deinit(struct graph *graph)
{
	string_table_deinit(&graph->texts);
	string_table_deinit(&graph->groups);
	table_deinit(&graph->functions);
	table_deinit(&graph->nodes);
	table_deinit(&graph->loads);
}

static uint32_t add_text(struct graph *graph, const struct profile *profile, string_id id)
{
	return string_table_intern(&graph->texts, profile_string(profile, id));
}

static uint32_t add_function(struct graph *graph, const struct flame_side *side,
			     const struct profile_frame *frame)
{
	const struct profile *profile = side->profile;
	const struct profile_func *func = profile_func(profile, frame->func);
	struct function_key key = { .library = NO_INDEX };
	bool is_significant = false;

	if (graph->difference) {
		uint32_t name = side->name_of_func[frame->func];

		key.name = string_table_intern(&graph->texts,
					       string_table_get(graph->difference->names, name));
		is_significant = graph->difference->is_significant[name];
	} else {
		key.name = add_text(graph, profile, func->name);
		if (func->lib != NO_INDEX)
			key.library =
				add_text(graph, profile, profile_lib(profile, func->lib)->name);
	}
	uint32_t row = table_intern(&graph->functions, &key, NULL);
	struct function *function = table_row(&graph->functions, row);

	function->category =
		add_text(graph, profile, profile->categories.items[frame->category].name);
	function->is_significant = is_significant;
	return row;
}

/* A difference is one of the measure alone. */
static bool is_drawn(const struct graph *graph, const struct profile *profile,
		     const struct profile_thread *thread, const struct profile_sample *sample)
{
	return !thread->is_cpu_track && profile_shows(profile, sample) &&
	       (!graph->difference || profile_measures(profile, sample->series));
}

/* Adds the stacks that are drawn, and gives the node of each. */
static uint32_t *add_nodes(struct graph *graph, const struct flame_side *side)
{
	const struct profile *profile = side->profile;
	AUTO_FREE bool *is_used = xcalloc(profile->stacks.count, sizeof(bool));
	AUTO_FREE uint32_t *functions = xcalloc(profile->funcs.count, sizeof(uint32_t));

	memset(functions, 0xff, profile->funcs.count * sizeof(uint32_t));
	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			if (is_drawn(graph, profile, thread, sample))
				for (uint32_t stack = sample->stack;
				     stack != NO_INDEX && !is_used[stack];
				     stack = profile_stack(profile, stack)->parent)
					is_used[stack] = true;
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_frame *frame = profile_leaf(profile, stack);

		if (is_used[stack] && functions[frame->func] == NO_INDEX)
			functions[frame->func] = add_function(graph, side, frame);
	}
	return call_tree_paths(profile, functions, is_used, &graph->nodes);
}

static void add_side(struct graph *graph, int side)
{
	const struct profile *profile = graph->sides[side].profile;
	AUTO_FREE uint32_t *nodes = add_nodes(graph, &graph->sides[side]);

	vec_for_each(thread, &profile->threads) {
		string_id name = profile->processes.items[thread->process].name;
		struct load_key key = { .group = NO_INDEX };

		vec_for_each(sample, &thread->samples) {
			if (!is_drawn(graph, profile, thread, sample))
				continue;
			if (key.group == NO_INDEX)
				key.group = string_table_intern(
					&graph->groups, profile_string(profile, name) ?: "");
			key.node = nodes[sample->stack];
			key.is_wait = sample->series == SERIES_WAIT && !graph->difference;
			((struct load *)table_add(&graph->loads, &key, NULL))->samples[side] +=
				(double)sample->value / profile_step(profile, sample->series);
		}
	}
}

static void put_strings(struct json_writer *json, const char *key, const struct string_table *table)
{
	json_begin_array(json, key);
	vec_for_each(text, &table->strings)
		json_put_string(json, NULL, *text);
	json_end_array(json);
}

/* One array with a number for each row of a table. */
#define PUT_COLUMN(json, key, type, row, table, value)      \
	do {                                                \
		json_begin_array(json, key);                \
		table_for_each(type, row, table)            \
			json_put_double(json, NULL, value); \
		json_end_array(json);                       \
	} while (0)

static void put_graph(const struct graph *graph, struct sink *sink)
{
	CLEANUP(json_writer_deinit) struct json_writer writer;
	struct json_writer *json = &writer;
	const struct profile *profile = graph->sides[0].profile;
	const struct table *functions = &graph->functions, *loads = &graph->loads;

	json_writer_init(json, sink, JSON_IN_HTML);
	json_begin_object(json, NULL);
	put_strings(json, "texts", &graph->texts);
	put_strings(json, "processes", &graph->groups);
	PUT_COLUMN(json, "functionName", struct function, row, functions, row->key.name);
	PUT_COLUMN(json, "functionLibrary", struct function, row, functions,
		   (int32_t)row->key.library);
	PUT_COLUMN(json, "functionCategory", struct function, row, functions, row->category);
	PUT_COLUMN(json, "functionSignificant", struct function, row, functions,
		   row->is_significant);
	PUT_COLUMN(json, "nodeParent", struct call_path, row, &graph->nodes, (int32_t)row->parent);
	PUT_COLUMN(json, "nodeFunction", struct call_path, row, &graph->nodes, row->name);
	PUT_COLUMN(json, "loadProcess", struct load, row, loads, row->key.group);
	PUT_COLUMN(json, "loadNode", struct load, row, loads, row->key.node);
	PUT_COLUMN(json, "loadIsWait", struct load, row, loads, row->key.is_wait);
	if (!series_is_time(profile->measure))
		json_put_string(
			json, "unit",
			profile_string(profile, profile_series(profile, profile->measure)->unit));
	json_put_bool(json, "isWall", profile->waits == WAITS_ADDED);
	json_put_double(json, "lengthRatio",
			graph->difference ? graph->difference->length_ratio : 1);
	json_begin_array(json, "sides");
	for (int side = 0; side < graph->side_count; side++) {
		AUTO_FREE char *title =
			text_repaired(graph->sides[side].title, strlen(graph->sides[side].title));

		json_begin_object(json, NULL);
		json_put_string(json, "title", title);
		json_put_double(json, "msPerSample", graph->sides[side].ms_per_sample);
		PUT_COLUMN(json, "loadSamples", struct load, row, loads, row->samples[side]);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

/* Writes the page up to a placeholder, and gives what follows that. */
static const char *put_page_until(struct sink *sink, const char *page, const char *placeholder)
{
	const char *found = strstr(page, placeholder);

	sink_write(sink, page, found - page);
	return found + strlen(placeholder);
}

static void write_page(const struct flame_side *sides, const struct flame_difference *difference,
		       struct sink *sink)
{
	CLEANUP(graph_deinit)
	struct graph graph = {
		.difference = difference,
		.sides = sides,
		.side_count = difference ? ARRAY_SIZE(difference->sides) : 1,
		.functions = TABLE_INIT(struct function_key, struct function),
		.nodes = TABLE_INIT(struct call_path, struct call_path),
		.loads = TABLE_INIT(struct load_key, struct load),
	};
	const char *page = flame_page;

	for (int side = 0; side < graph.side_count; side++)
		add_side(&graph, side);
	page = put_page_until(sink, page, "@STYLE@");
	sink_puts(sink, flame_style);
	page = put_page_until(sink, page, "@DATA@");
	put_graph(&graph, sink);
	page = put_page_until(sink, page, "@SCRIPT@");
	sink_puts(sink, flame_tree_script);
	sink_puts(sink, flame_canvas_script);
	sink_puts(sink, flame_page_script);
	sink_puts(sink, page);
}

struct error *flame_write(const struct profile *profile, struct sink *sink)
{
	struct flame_side side = {
		.profile = profile,
		.title = profile_string(profile, profile->title) ?: "",
		.ms_per_sample = series_is_time(profile->measure)
					 ? (double)profile->interval_ns / NS_PER_MS
					 : 1,
	};

	write_page(&side, NULL, sink);
	return NULL;
}

__attribute__((nonnull)) struct error *
flame_save_difference(const struct flame_difference *difference, const char *path)
{
	AS_USER(invoking_user());
	CLEANUP(atomic_file_deinit) struct atomic_file file;

	TRY(atomic_file_init(&file, path, COMPRESS_NONE));
	write_page(difference->sides, difference, &file.sink);
	return atomic_file_commit(&file);
}
