/*
 * Adding a stack to a chunk, from the root down. Consecutive stacks from one CPU mostly begin
 * alike, so a builder remembers its last one, and hashes only the frames from where they differ.
 */
#pragma once

#include "model/chunk.h"

/* Zeroed at first, and again whenever the chunk changes. */
struct stack_builder {
	struct u32_vec path; /* the nodes of the last stack, root first */
	size_t depth;
	uint32_t top; /* the stack so far */
};

static inline void stack_builder_begin(struct stack_builder *builder)
{
	builder->depth = 0;
	builder->top = NO_INDEX;
}

static inline void stack_builder_push(struct stack_builder *builder, struct chunk *chunk,
				      uint32_t module, uint64_t address)
{
	if (builder->depth < builder->path.count) {
		uint32_t index = builder->path.items[builder->depth];
		const struct node *node = chunk_node(chunk, index);

		if (node->address == address && node->module == module) {
			builder->top = index;
			builder->depth++;
			return;
		}
		builder->path.count = builder->depth;
	}
	builder->top = chunk_add_node(chunk, (struct node){ address, module, builder->top });
	vec_push(&builder->path, builder->top);
	builder->depth++;
}
