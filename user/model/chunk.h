/*
 * A stretch of a recording. It is a profile without names: its samples and markers refer to the
 * chunk's own tree of addresses, not yet to the profile's stacks. A sealed chunk shares nothing but
 * objects with the collector, so another thread may finish it.
 */
#pragma once

#include "model/published.h"
#include "process/host.h"
#include "process/modules.h"
#include "profile/profile.h"
#include "runtime/jit/files.h"

/* What a node's address is, where `module` is not a row of `modules`. */
enum {
	NODE_KERNEL = NO_INDEX - 1,	   /* a runtime address */
	NODE_HOOKED_KERNEL = NO_INDEX - 2, /* the same, in a stack that ends in our own hook */
	NODE_NO_FILE = NO_INDEX - 3,	   /* a runtime address */
	NODE_LABEL = NO_INDEX - 4,	   /* see label_address() */
	NODE_FRAME = NO_INDEX - 5,	   /* a row of the profile's frames */
	NODE_PROMISE = NO_INDEX - 6,	   /* see chunk_promise_stack() */
	NODE_GENERATED = 1U << 31,	   /* plus a row of `generators`: a runtime address */
};

/* A frame in its context. Each is stored once, after its parent. */
struct node {
	uint64_t address; /* relative, within a module */
	uint32_t module;
	uint32_t parent;
};

struct chunk {
	struct host host;
	struct profile *profile;
	struct table nodes;
	struct table modules;	 /* of struct module, by serial; the chunk owns its copies */
	struct table generators; /* of struct jit_files *, each with a reference */
	struct published published;
	bool has_promises;
	int64_t event_zero_ns; /* the profile's time 0, on the events' clock */
	size_t timeline_bytes; /* of samples and markers, for the memory limit */
};

struct chunk *chunk_create(const struct host *host);
void chunk_destroy(struct chunk *chunk);
DEFINE_CLEANUP(struct chunk *, chunk_destroy)
size_t chunk_size_bytes(const struct chunk *chunk);

static inline const struct node *chunk_node(const struct chunk *chunk, uint32_t index)
{
	return (const struct node *)chunk->nodes.rows + index;
}

static inline uint32_t chunk_add_node(struct chunk *chunk, struct node node)
{
	return table_intern(&chunk->nodes, &node, NULL);
}

/* The address of a node that stands for no code. */
static inline uint64_t label_address(string_id name, uint8_t category)
{
	return (uint64_t)category << 32 | name;
}

static inline string_id label_name(uint64_t address)
{
	return (string_id)address;
}

static inline uint8_t label_category(uint64_t address)
{
	return address >> 32;
}

uint32_t chunk_add_label(struct chunk *chunk, uint32_t parent, const char *name, uint8_t category);
uint32_t chunk_add_module(struct chunk *chunk, const struct module *module);
/* Returns the `module` of its nodes. */
uint32_t chunk_add_generator(struct chunk *chunk, struct jit_files *files);

/* A row of `generators`, or none. */
static inline uint32_t node_generator(const struct chunk *chunk, const struct node *node)
{
	uint32_t row = node->module - NODE_GENERATED;

	return row < chunk->generators.count ? row : NO_INDEX;
}

/* Copies a stack of this chunk or another, with its modules, below `root`, which may be none. */
uint32_t chunk_copy_stack(struct chunk *chunk, uint32_t root, const struct chunk *from,
			  uint32_t stack);

/*
 * A promise stands for a stack whose frames are not known yet. Samples and markers refer to it, and
 * the functions here take it, like any other stack. One that is never kept is an incomplete stack.
 */
uint32_t chunk_promise_stack(struct chunk *chunk);
void chunk_keep_promise(struct chunk *chunk, uint32_t promise, uint32_t stack);
/* A stack without its innermost frame. */
uint32_t chunk_caller(struct chunk *chunk, uint32_t stack);
/* Puts the stacks in the place of their promises, in a sealed chunk. */
void chunk_settle_promises(struct chunk *chunk);
/* The root of a stack that did not reach its own. */
uint64_t chunk_incomplete_label(struct chunk *chunk, const char *reason);
