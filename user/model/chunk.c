#include "model/chunk.h"

/* A promise's address is one of these, above the node that it takes; its parent is its stack. */
enum edit {
	EDIT_NOTHING,
	EDIT_ADD_LEAF,
	EDIT_ADD_ROOT,
	EDIT_DROP_LEAF,
};

struct chunk *chunk_create(const struct host *host)
{
	struct chunk *chunk = xcalloc(1, sizeof(*chunk));

	chunk->host = *host;
	chunk->profile = profile_create();
	chunk->nodes = TABLE_INIT(struct node, struct node);
	chunk->modules = TABLE_INIT(uint64_t, struct module);
	chunk->generators = TABLE_INIT(struct jit_files *, struct jit_files *);
	published_init(&chunk->published);
	return chunk;
}

void chunk_destroy(struct chunk *chunk)
{
	table_for_each(struct module, module, &chunk->modules)
		module_deinit(module);
	table_deinit(&chunk->modules);
	table_for_each(struct jit_files *, files, &chunk->generators)
		jit_files_unref(*files);
	table_deinit(&chunk->generators);
	table_deinit(&chunk->nodes);
	published_deinit(&chunk->published);
	profile_destroy(chunk->profile);
	free(chunk);
}

size_t chunk_size_bytes(const struct chunk *chunk)
{
	const struct profile *profile = chunk->profile;

	return chunk->timeline_bytes + table_size_bytes(&chunk->nodes) +
	       table_size_bytes(&profile->frames) + table_size_bytes(&profile->funcs) +
	       table_size_bytes(&chunk->published.copies) + chunk->published.bytes.count +
	       profile->strings.text_bytes +
	       profile->threads.count * sizeof(struct profile_thread) +
	       profile->marker_values.count * sizeof(union marker_value);
}

static bool is_promise(const struct chunk *chunk, uint32_t stack)
{
	return stack != NO_INDEX && chunk_node(chunk, stack)->module == NODE_PROMISE;
}

static uint32_t promise_edit(struct chunk *chunk, uint32_t stack, enum edit edit, uint32_t node)
{
	chunk->has_promises = true;
	return table_append(&chunk->nodes,
			    &(struct node){ (uint64_t)edit << 32 | node, NODE_PROMISE, stack });
}

uint32_t chunk_promise_stack(struct chunk *chunk)
{
	return promise_edit(chunk, NO_INDEX, EDIT_NOTHING, 0);
}

void chunk_keep_promise(struct chunk *chunk, uint32_t promise, uint32_t stack)
{
	((struct node *)table_row(&chunk->nodes, promise))->parent = stack;
}

uint64_t chunk_incomplete_label(struct chunk *chunk, const char *reason)
{
	char name[128];

	snprintf(name, sizeof(name), FRAME_INCOMPLETE_PREFIX "%s]", reason);
	return label_address(profile_intern(chunk->profile, name), CATEGORY_OTHER);
}

static uint32_t add_unkept(struct chunk *chunk, uint32_t parent)
{
	uint64_t address = chunk_incomplete_label(chunk, unwind_stop_text(UNWIND_PUT_OFF));

	return chunk_add_node(chunk, (struct node){ address, NODE_LABEL, parent });
}

uint32_t chunk_add_label(struct chunk *chunk, uint32_t parent, const char *name, uint8_t category)
{
	struct node label = { label_address(profile_intern(chunk->profile, name), category),
			      NODE_LABEL, is_promise(chunk, parent) ? NO_INDEX : parent };
	uint32_t node = chunk_add_node(chunk, label);

	return label.parent == parent ? node : promise_edit(chunk, parent, EDIT_ADD_LEAF, node);
}

uint32_t chunk_caller(struct chunk *chunk, uint32_t stack)
{
	if (is_promise(chunk, stack))
		return promise_edit(chunk, stack, EDIT_DROP_LEAF, 0);
	return stack == NO_INDEX ? NO_INDEX : chunk_node(chunk, stack)->parent;
}

static uint32_t settle(struct chunk *chunk, struct node promise, const uint32_t *settled)
{
	uint32_t node = (uint32_t)promise.address;

	switch (promise.address >> 32) {
	case EDIT_ADD_LEAF:
		return chunk_add_node(chunk, (struct node){ chunk_node(chunk, node)->address,
							    NODE_LABEL, settled[promise.parent] });
	case EDIT_ADD_ROOT:
		return chunk_copy_stack(chunk, node, chunk, settled[promise.parent]);
	case EDIT_DROP_LEAF:
		return chunk_caller(chunk, settled[promise.parent]);
	default:
		return promise.parent == NO_INDEX ? add_unkept(chunk, NO_INDEX) : promise.parent;
	}
}

void chunk_settle_promises(struct chunk *chunk)
{
	uint32_t count = chunk->nodes.count;

	if (!chunk->has_promises)
		return;
	AUTO_FREE uint32_t *settled = xreallocarray(NULL, count, sizeof(*settled));

	for (uint32_t i = 0; i < count; i++) {
		settled[i] = i;
		if (!is_promise(chunk, i))
			continue;
		settled[i] = settle(chunk, *chunk_node(chunk, i), settled);
		*(struct node *)table_row(&chunk->nodes, i) =
			(struct node){ 0, NODE_PROMISE, NO_INDEX };
	}
	profile_remap_stacks(chunk->profile, settled);
}

uint32_t chunk_add_module(struct chunk *chunk, const struct module *module)
{
	bool added;
	uint32_t row = table_intern(&chunk->modules, &module->serial, &added);

	if (added)
		*(struct module *)table_row(&chunk->modules, row) = module_copy(module);
	return row;
}

uint32_t chunk_add_generator(struct chunk *chunk, struct jit_files *files)
{
	bool added;
	uint32_t row = table_intern(&chunk->generators, &files, &added);

	if (added)
		jit_files_ref(files);
	return NODE_GENERATED + row;
}

uint32_t chunk_copy_stack(struct chunk *chunk, uint32_t root, const struct chunk *from,
			  uint32_t stack)
{
	CLEANUP(vec_free) struct u32_vec path = { 0 };
	uint32_t copy = root;

	if (is_promise(from, stack) && chunk == from)
		return promise_edit(chunk, stack, EDIT_ADD_ROOT, root);
	if (is_promise(from, stack) && (stack = chunk_node(from, stack)->parent) == NO_INDEX)
		return add_unkept(chunk, root);
	for (; stack != NO_INDEX; stack = chunk_node(from, stack)->parent)
		vec_push(&path, stack);
	while (path.count) {
		struct node node = *chunk_node(from, path.items[--path.count]);
		uint32_t generator = node_generator(from, &node);

		if (node.module == NODE_LABEL) {
			copy = chunk_add_label(
				chunk, copy,
				profile_string(from->profile, label_name(node.address)),
				label_category(node.address));
			continue;
		}
		if (node.module < from->modules.count)
			node.module =
				chunk_add_module(chunk, table_row(&from->modules, node.module));
		else if (node.module == NODE_FRAME && chunk != from)
			node.address =
				runtime_copy_frame(chunk->profile, from->profile, node.address);
		else if (generator != NO_INDEX)
			node.module = chunk_add_generator(
				chunk,
				*(struct jit_files **)table_row(&from->generators, generator));
		node.parent = copy;
		copy = chunk_add_node(chunk, node);
	}
	return copy;
}
