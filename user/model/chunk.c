#include "model/chunk.h"

struct chunk *chunk_create(void)
{
	struct chunk *chunk = xcalloc(1, sizeof(*chunk));

	chunk->profile = profile_create();
	chunk->nodes = TABLE_INIT(struct node, struct node);
	chunk->modules = TABLE_INIT(uint64_t, struct module);
	chunk->generators = TABLE_INIT(uint64_t, struct generator);
	return chunk;
}

void chunk_destroy(struct chunk *chunk)
{
	table_for_each(struct module, module, &chunk->modules)
		module_deinit(module);
	table_deinit(&chunk->modules);
	table_for_each(struct generator, generator, &chunk->generators)
		jit_files_destroyp(&generator->files);
	table_deinit(&chunk->generators);
	table_deinit(&chunk->nodes);
	profile_destroy(chunk->profile);
	free(chunk);
}

size_t chunk_size_bytes(const struct chunk *chunk)
{
	const struct profile *profile = chunk->profile;

	return chunk->timeline_bytes + table_size_bytes(&chunk->nodes) +
	       table_size_bytes(&profile->frames) + table_size_bytes(&profile->funcs) +
	       profile->strings.text_bytes +
	       profile->threads.count * sizeof(struct profile_thread) +
	       profile->marker_values.count * sizeof(union marker_value);
}

uint32_t chunk_add_label(struct chunk *chunk, uint32_t parent, const char *name, uint8_t category)
{
	uint64_t address = label_address(profile_intern(chunk->profile, name), category);

	return chunk_add_node(chunk, (struct node){ address, NODE_LABEL, parent });
}

uint32_t chunk_add_module(struct chunk *chunk, const struct module *module)
{
	bool added;
	uint32_t row = table_intern(&chunk->modules, &module->serial, &added);

	if (added)
		*(struct module *)table_row(&chunk->modules, row) = module_copy(module);
	return row;
}

uint32_t chunk_add_generator(struct chunk *chunk, uint64_t identity)
{
	return NODE_GENERATED + table_intern(&chunk->generators, &identity, NULL);
}

void chunk_set_generator_files(struct chunk *chunk, uint64_t identity,
			       const struct jit_files *files)
{
	struct generator *generator = table_find(&chunk->generators, &identity);

	if (!generator)
		return;
	jit_files_destroyp(&generator->files);
	generator->files = jit_files_copy(files);
}

uint32_t chunk_copy_stack(struct chunk *chunk, uint32_t root, const struct chunk *from,
			  uint32_t stack)
{
	CLEANUP(vec_free) struct u32_vec path = { 0 };
	uint32_t copy = root;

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
				chunk, *(const uint64_t *)table_row(&from->generators, generator));
		node.parent = copy;
		copy = chunk_add_node(chunk, node);
	}
	return copy;
}
