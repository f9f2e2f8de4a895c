/*
 * One JVM, and what has been learned from its memory. All of it is for the worker that holds the
 * attachment's lock, but for the places that notes point to.
 *
 * Memory is read some time after a sample, and by then code may have been discarded and classes
 * unloaded. So each thing that is cached says since when it has been seen to be the same.
 */
#pragma once

#include <stdatomic.h>

#include "runtime/hotspot/layout.h"

enum {
	HEAP_LIMIT = 4,
	BUILT_IN_LOADER_COUNT = 2,
};

struct method {
	uint64_t address, bytecodes;
	uint32_t bytecode_count;
	const char *name, *file;
	struct bytes lines;
	bool is_permanent; /* its class is never unloaded */
	int64_t since_ns, read_ns;
	int64_t running_ns; /* of the sample for which it was last read */
};

/* What becomes one frame of the profile. */
struct place {
	struct script_frame frame;
	const struct method *method; /* NULL for a stub */
	uint32_t row;		     /* these two are the collector's thread's */
	uint64_t row_chunk;
};

/* Blocks that are freed together, once neither the JVM's cache nor any notes need them. */
struct arena {
	atomic_uint references;
	VEC(void *) blocks;
	size_t size_bytes;
};

struct code_heap {
	uint64_t start, end, map;
	uint8_t shift;
};

/* A way into the interpreter. Its frame pointer is set at `framed`, or never if that is `end`. */
struct method_entry {
	uint64_t start, framed, end;
};

/* One frame of the walk in progress. */
struct walked_frame {
	uint64_t stack_pointer;
	uint32_t first, count; /* in `walked_places`, innermost first */
	bool lacks_inlining;
};

struct jvm {
	struct jvm_layout layout;
	struct code_heap heaps[HEAP_LIMIT];
	uint64_t interpreter_start, interpreter_end, call_stub_return;
	VEC(struct method_entry) entries;
	uint64_t built_in_loaders[BUILT_IN_LOADER_COUNT];

	uint64_t unload_counter, unload_count; /* the first is an address, or 0 */
	int64_t counted_ns;
	int64_t unloaded_ns; /* when the last unloading was noticed */
	bool is_gone;

	struct arena *arena;
	struct table methods, places, sites;
	VEC(struct blob *) blobs; /* sorted and disjoint */
	VEC(struct place *) site_places;

	struct process_memory *memory; /* of the walk in progress, as is the rest */
	bool has_read_methods, is_at_poll, callee_is_java, has_pushed_classes;
	VEC(struct walked_frame) walked;
	VEC(struct place *) walked_places;
};

enum jvm_readiness {
	JVM_NOT_READY, /* it is starting, or has ended */
	JVM_UNSUPPORTED,
	JVM_READY,
};

/* For a JVM that is zeroed but for its `memory`, until it is ready. */
enum jvm_readiness jvm_get_ready(struct jvm *jvm, const uint64_t exports[static EXPORT_COUNT]);
/* Forgets the walk in progress, and all that is cached if that has outgrown the limit. */
void jvm_end_walk(struct jvm *jvm, size_t cache_limit_bytes);
void jvm_deinit(struct jvm *jvm);
void arena_unref(struct arena *arena);

/* Takes over a block from malloc(), and returns it. */
static inline void *jvm_keep(struct jvm *jvm, void *block, size_t size_bytes)
{
	vec_push(&jvm->arena->blocks, block);
	jvm->arena->size_bytes += size_bytes + 3 * sizeof(void *);
	return block;
}

#define JVM_NEW(jvm, type, ...) ((type *)jvm_keep(jvm, NEW(type, __VA_ARGS__), sizeof(type)))
