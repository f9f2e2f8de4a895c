/* The page's tree of stacks, in which frames differ by line but no longer by address. */
#include "format/page/writer.h"

#include "profile/call_tree.h"

struct function_key {
	int32_t name, library;
};

struct function {
	struct function_key key;
	int32_t file, kind;
	uint32_t compared_name;
	bool is_script;
};

struct frame {
	uint32_t function;
	int32_t file;
	uint32_t line, is_inlined;
};

struct source {
	int32_t file;
	const char *content;
};

struct stacks {
	struct page_writer *writer;
	struct table functions, frames, sources;
	struct profile *tree; /* has only stacks, whose frames are those above */
};

static void stacks_deinit(struct stacks *stacks)
{
	table_deinit(&stacks->functions);
	table_deinit(&stacks->frames);
	table_deinit(&stacks->sources);
	profile_destroy(stacks->tree);
}

static int32_t add_file(struct stacks *stacks, const struct profile *profile, uint32_t row)
{
	if (row == NO_INDEX)
		return -1;
	const struct profile_source *source = profile_source(profile, row);
	int32_t file = page_text(stacks->writer, profile_string(profile, source->filename));

	if (source->content)
		((struct source *)table_add(&stacks->sources, &file, NULL))->content =
			source->content;
	return file;
}

static uint32_t add_frame(struct stacks *stacks, const struct page_side *side,
			  const struct profile_frame *frame)
{
	struct page_writer *writer = stacks->writer;
	const struct page_comparison *comparison = writer->data->comparison;
	const struct profile *profile = side->profile;
	const struct profile_func *func = profile_func(profile, frame->func);
	uint32_t compared_name = comparison ? side->name_of_func[frame->func] : 0;
	string_id library = comparison ? NO_INDEX : profile_func_library(profile, func);
	struct function_key key = {
		page_text(writer, comparison ? string_table_get(comparison->names, compared_name)
					     : profile_string(profile, func->name)),
		page_text(writer, profile_string(profile, library)),
	};
	bool is_new;
	struct frame row = { table_intern(&stacks->functions, &key, &is_new),
			     add_file(stacks, profile, func->source), frame->line,
			     frame->inline_depth > 0 };
	struct function *function = table_row(&stacks->functions, row.function);

	if (is_new || function->file < 0)
		function->file = row.file;
	function->kind = page_text(
		writer, profile_string(profile, profile->categories.items[frame->category].name));
	function->compared_name = compared_name;
	function->is_script = func->flags & FUNC_IS_SCRIPT;
	return table_intern(&stacks->frames, &row, NULL);
}

static bool *find_used(const struct page_writer *writer, const struct profile *profile)
{
	bool *is_used = xcalloc(profile->stacks.count, sizeof(bool));

	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			if (page_holds(writer, profile, thread, sample))
				is_used[sample->stack] = true;
	for (uint32_t stack = profile->stacks.count; stack--;)
		if (is_used[stack] && profile_stack(profile, stack)->parent != NO_INDEX)
			is_used[profile_stack(profile, stack)->parent] = true;
	return is_used;
}

/* Gives the row in the tree of each stack that is used, and none for the others. */
static uint32_t *add_side(struct stacks *stacks, const struct page_side *side)
{
	const struct profile *profile = side->profile;
	AUTO_FREE bool *is_used = find_used(stacks->writer, profile);
	AUTO_FREE uint32_t *frames_plus_one = xcalloc(profile->frames.count, sizeof(uint32_t));
	uint32_t *rows = xcalloc(profile->stacks.count, sizeof(uint32_t));

	for (uint32_t i = 0; i < profile->stacks.count; i++) {
		const struct profile_stack *stack = profile_stack(profile, i);
		uint32_t *frame = &frames_plus_one[stack->frame];

		rows[i] = NO_INDEX;
		if (!is_used[i])
			continue;
		*frame = *frame ?: add_frame(stacks, side, profile_leaf(profile, i)) + 1;
		rows[i] = profile_add_stack(stacks->tree,
					    (struct profile_stack){ stack->parent == NO_INDEX
									    ? NO_INDEX
									    : rows[stack->parent],
								    *frame - 1 });
	}
	return rows;
}

static void put_comparison(const struct stacks *stacks, const struct page_comparison *comparison)
{
	struct json_writer *json = stacks->writer->json;

	json_begin_object(json, "comparison");
	json_put_string(json, "verdict", comparison->verdict);
	json_put_double(json, "lengthRatio", comparison->length_ratio);
	json_put_double(json, "threshold", comparison->threshold);
	json_put_int(json, "slower", comparison->slower);
	json_put_int(json, "faster", comparison->faster);
	PUT_COLUMN(json, "functionSelfVerdict",
		   table_for_each(struct function, row, &stacks->functions),
		   comparison->self_verdicts[row->compared_name]);
	PUT_COLUMN(json, "functionTotalVerdict",
		   table_for_each(struct function, row, &stacks->functions),
		   comparison->total_verdicts[row->compared_name]);
	json_end_object(json);
}

static void put_code(const struct stacks *stacks)
{
	struct json_writer *json = stacks->writer->json;
	const struct table *functions = &stacks->functions, *frames = &stacks->frames;

#define FUNCTIONS table_for_each(struct function, row, functions)
	PUT_COLUMN(json, "functionName", FUNCTIONS, row->key.name);
	PUT_COLUMN(json, "functionLibrary", FUNCTIONS, row->key.library);
	PUT_COLUMN(json, "functionFile", FUNCTIONS, row->file);
	PUT_COLUMN(json, "functionKind", FUNCTIONS, row->kind);
	PUT_COLUMN(json, "functionIsScript", FUNCTIONS, row->is_script);
#define FRAMES table_for_each(struct frame, row, frames)
	PUT_COLUMN(json, "frameFunction", FRAMES, row->function);
	PUT_COLUMN(json, "frameFile", FRAMES, row->file);
	PUT_COLUMN(json, "frameLine", FRAMES, row->line);
	PUT_COLUMN(json, "frameIsInlined", FRAMES, row->is_inlined);
	json_begin_array(json, "sources");
	table_for_each(struct source, source, &stacks->sources) {
		json_begin_object(json, NULL);
		json_put_int(json, "file", source->file);
		json_put_string(json, "content", source->content);
		json_end_object(json);
	}
	json_end_array(json);
}

/* A row's node is its place plus one, as node 0 is the root. */
static void put_nodes(struct json_writer *json, const struct profile *tree, const uint32_t *places)
{
	const uint32_t count = tree->stacks.count;
	AUTO_FREE struct profile_stack *nodes = xcalloc(count, sizeof(*nodes));

	for (uint32_t row = 0; row < count; row++) {
		struct profile_stack stack = *profile_stack(tree, row);

		stack.parent = stack.parent == NO_INDEX ? 0 : places[stack.parent] + 1;
		nodes[places[row]] = stack;
	}
	PUT_COLUMN(json, "nodeFrame", for (uint32_t i = 0; i < count; i++), nodes[i].frame);
	PUT_COLUMN(json, "nodeParentOffset", for (uint32_t i = 0; i < count; i++),
		   i + 1 - nodes[i].parent);
}

void page_put_stacks(struct page_writer *writer, uint32_t *nodes[2])
{
	const struct page_data *data = writer->data;
	CLEANUP(stacks_deinit)
	struct stacks stacks = {
		.writer = writer,
		.functions = TABLE_INIT(struct function_key, struct function),
		.frames = TABLE_INIT(struct frame, struct frame),
		.sources = TABLE_INIT(int32_t, struct source),
		.tree = profile_create(),
	};

	for (int side = 0; side < writer->side_count; side++)
		nodes[side] = add_side(&stacks, &data->sides[side]);
	AUTO_FREE uint32_t *sizes = call_tree_sizes(stacks.tree);
	AUTO_FREE uint32_t *places = call_tree_places(stacks.tree, sizes, NULL);

	for (int side = 0; side < writer->side_count; side++)
		for (uint32_t i = 0; i < data->sides[side].profile->stacks.count; i++)
			if (nodes[side][i] != NO_INDEX)
				nodes[side][i] = places[nodes[side][i]] + 1;
	put_code(&stacks);
	put_nodes(writer->json, stacks.tree, places);
	if (data->comparison)
		put_comparison(&stacks, data->comparison);
}
