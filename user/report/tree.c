#include "report/sections.h"

#include <math.h>

/* Calls with less of the time than this are pruned, so a level has a hundred rows at the most. */
#define SMALLEST_SHARE 0.01
/* A link in a chain hands on at least this much of its time. */
#define CHAIN_SHARE 0.8

enum {
	DEPTH_LIMIT = 256
};

static const struct result_column tree_columns[] = {
	{ "total_samples", NULL, CELL_INTEGER, COLUMN_OF_TIME },
	{ "total_ms", "Total", CELL_MS, COLUMN_MEASURED },
	{ "total_share", "%", CELL_SHARE },
	{ "self_ms", "Self", CELL_MS, COLUMN_MEASURED },
	{ "depth", NULL, CELL_INTEGER },
	{ "library", "Library", CELL_TEXT },
	{ "function", NULL, CELL_TEXT },
	{ NULL, "Function", CELL_TEXT },
};

/* Some of a node's samples, and the frame that they have reached. */
struct cursor {
	uint64_t function; /* first, to sort by */
	uint32_t place;	   /* a stack; from the top, its place in depth-first order */
	double weight;
};

struct cursor_vec VEC_OF(struct cursor);

struct node {
	uint32_t function;
	bool is_internal; /* to the system or to a language's library */
	double total, self;
	VEC(struct node) children; /* heaviest first */
};

static void node_deinit(struct node *node)
{
	vec_for_each(child, &node->children)
		node_deinit(child);
	vec_free(&node->children);
}

/* Adds the calls in the places [place, end). A function that calls itself stays one node. */
static void add_callees(const struct inquiry *inquiry, struct node *node, uint32_t place,
			uint32_t end, struct cursor_vec *next)
{
	const struct tally *tally = inquiry->tally;

	while (place < end) {
		uint32_t stack = tally->depth_first[place],
			 function = tally->function_of_stack[stack];
		const struct cost *cost = &tally->stacks[stack];

		if (function == node->function)
			node->self += cost->self.measured;
		if (cost->total.measured &&
		    (function == node->function || is_left_out(inquiry, function))) {
			place++;
			continue;
		}
		if (cost->total.measured)
			vec_push(next, (struct cursor){ function, place, cost->total.measured });
		place += tally->subtree_sizes[stack];
	}
}

/* For each stack, its nearest caller that gets a node of its own; or none. */
static uint32_t *find_callers(const struct inquiry *inquiry)
{
	const struct tally *tally = inquiry->tally;
	const uint32_t *functions = tally->function_of_stack;
	uint32_t *callers = xcalloc(tally->profile->stacks.count, sizeof(uint32_t));

	for (uint32_t stack = 0; stack < tally->profile->stacks.count; stack++) {
		uint32_t caller = profile_stack(tally->profile, stack)->parent;

		if (caller != NO_INDEX && is_left_out(inquiry, functions[caller]))
			caller = callers[caller];
		if (caller != NO_INDEX && functions[caller] == functions[stack])
			caller = callers[caller];
		callers[stack] = caller;
	}
	return callers;
}

static bool is_internal(const struct inquiry *inquiry, uint32_t stack)
{
	const struct tally *tally = inquiry->tally;

	return origin_of_stack(&inquiry->origins, tally->profile, stack).origin < ORIGIN_PACKAGE &&
	       tally->category_of_stack[stack] != CATEGORY_LABEL;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(a->function, b->function);
}

/* Makes the children of `cursors`, and frees those. `callers` is NULL for a tree from the top. */
static void grow(const struct inquiry *inquiry, const uint32_t *callers, struct node *parent,
		 struct cursor_vec *cursors, size_t depth)
{
	const struct tally *tally = inquiry->tally;

	if (cursors->count)
		sort_by_leading_u64(cursors->items, cursors->count, sizeof(*cursors->items));
	for (size_t i = 0, end = 0; i < cursors->count && depth < DEPTH_LIMIT; i = end) {
		struct node node = { cursors->items[i].function };
		struct cursor_vec next = { 0 };

		while (end < cursors->count && cursors->items[end].function == node.function)
			node.total += cursors->items[end++].weight;
		if (node.total < SMALLEST_SHARE * tally->sum.measured)
			continue;
		for (; i < end; i++) {
			uint32_t place = cursors->items[i].place;
			uint32_t stack = callers ? callers[place] : tally->depth_first[place];

			node.is_internal = is_internal(inquiry, callers ? place : stack);
			if (!callers) {
				node.self += tally->stacks[stack].self.measured;
				add_callees(inquiry, &node, place + 1,
					    place + tally->subtree_sizes[stack], &next);
			} else if (stack != NO_INDEX) {
				vec_push(&next, (struct cursor){ tally->function_of_stack[stack],
								 stack, cursors->items[i].weight });
			}
		}
		if (callers)
			node.self = depth ? NAN : node.total;
		if (end == cursors->count)
			vec_free(cursors);
		grow(inquiry, callers, &node, &next, depth + 1);
		vec_push(&parent->children, node);
	}
	vec_free(cursors);
	vec_sort(&parent->children, compare_nodes);
}

struct weight_vec VEC_OF(double);

/* A branch starts at each child but the heaviest, which continues its parent's. */
static void weigh_branches(const struct node *node, struct weight_vec *weights)
{
	vec_for_each(child, &node->children) {
		if (child != node->children.items)
			vec_push(weights, child->total);
		weigh_branches(child, weights);
	}
}

static int compare_weights(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

/* The weight that a node must exceed, for the tree to have at most `limit` branches. */
static double find_bar(const struct node *root, size_t limit)
{
	CLEANUP(vec_free) struct weight_vec weights = { 0 };

	weigh_branches(root, &weights);
	vec_sort(&weights, compare_weights);
	return limit && limit <= weights.count ? weights.items[limit - 1] : 0;
}

static size_t count_nodes(const struct node *node)
{
	size_t count = node->children.count;

	vec_for_each(child, &node->children)
		count += count_nodes(child);
	return count;
}

struct drawing {
	const struct inquiry *inquiry;
	struct result_table *table;
	double bar;
};

/* A tie at the bar cuts off a branch, but not the chain that continues its parent. */
static size_t shown_children(const struct drawing *drawing, const struct node *node)
{
	return PARTITION_POINT(i, node->children.count,
			       i ? node->children.items[i].total > drawing->bar
				 : node->children.items[i].total >= drawing->bar);
}

/* Of a chain of calls within libraries, a person needs only the two ends. */
static const struct node *end_of_chain(const struct drawing *drawing, const struct node *parent,
				       const struct node *node)
{
	double smallest = SMALLEST_SHARE * drawing->inquiry->tally->sum.measured;

	while (!drawing->inquiry->style->as_json && parent->is_internal && node->is_internal &&
	       !(node->self >= smallest) && shown_children(drawing, node) == 1 &&
	       node->children.items[0].is_internal &&
	       node->children.items[0].total >= CHAIN_SHARE * node->total)
		node = node->children.items;
	return node;
}

/* An only child stands right below its parent, so that a long chain of calls stays narrow. */
static void add_rows(const struct drawing *drawing, const struct node *parent, size_t depth,
		     const char *indent)
{
	static const char *const heads[] = { "", "├ ", "└ " }, *const tails[] = { "", "│ ", "  " };
	const struct tally *tally = drawing->inquiry->tally;
	size_t count = shown_children(drawing, parent);

	for (size_t i = 0; i < count; i++) {
		const struct node *child = &parent->children.items[i];
		const struct node *node = end_of_chain(drawing, parent, child);
		const char *name = tally_function_name(tally, node->function);
		size_t shape = count == 1 ? 0 : 1 + (i + 1 == count);
		AUTO_FREE char *below = xasprintf("%s%s", indent, tails[shape]);

		result_add(drawing->table, NUMBER(node->total),
			   NUMBER(weight_to_amount(tally->profile, node->total)),
			   NUMBER(share_of(node->total, tally->sum.measured)),
			   NUMBER(weight_to_amount(tally->profile, node->self)), NUMBER(depth),
			   TEXT(tally_function_library(tally, node->function)), TEXT(name),
			   TEXT(result_format(drawing->table, "%s%s%s%s", indent, heads[shape],
					      node == child ? "" : "… ", name)));
		add_rows(drawing, node, depth + 1, below);
	}
}

struct result_table call_tree(const struct inquiry *inquiry)
{
	const struct tally *tally = inquiry->tally;
	bool is_inverted = inquiry->style->inverts_tree;
	struct result_table table = RESULT_TABLE_INIT(
		"tree", is_inverted ? "Call tree, from the leaves" : "Call tree", tree_columns);
	CLEANUP(node_deinit) struct node root = { NO_INDEX };
	AUTO_FREE uint32_t *callers = is_inverted ? find_callers(inquiry) : NULL;
	struct cursor_vec cursors = { 0 };

	if (!is_inverted)
		add_callees(inquiry, &root, 0, tally->profile->stacks.count, &cursors);
	for (uint32_t stack = 0; is_inverted && stack < tally->profile->stacks.count; stack++)
		if (tally->stacks[stack].self.measured)
			vec_push(&cursors, (struct cursor){ tally->function_of_stack[stack], stack,
							    tally->stacks[stack].self.measured });
	grow(inquiry, callers, &root, &cursors, 0);
	add_rows(&(struct drawing){ inquiry, &table, find_bar(&root, inquiry->style->row_limit) },
		 &root, 0, "");
	table.omitted_rows = count_nodes(&root) - result_row_count(&table);
	table.is_arranged = true;
	return table;
}
