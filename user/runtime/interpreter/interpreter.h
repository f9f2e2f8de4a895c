/*
 * The user-space half of a runtime that walks its frames with bpf/runtimes/interpreter. Such a
 * runtime recognizes its file, decodes what the kernel sends of a function, and has
 * INTERPRETER_HOOKS for the rest.
 */
#pragma once

#include "runtime/runtime.h"
#include "runtimes/interpreter/abi.h"

enum {
	INTERPRETER_LOOP_LIMIT = 8
};

/* A `struct function_event`, taken apart. The bytes are a process's, and untrusted. */
struct function_parts {
	uint64_t facts[2];
	struct bytes parts[FUNCTION_PART_LIMIT];
};

struct interpreted_function {
	char *name, *file; /* UTF-8, for the caller to free; NULL if unknown */
	uint32_t first_line;
	struct bytes lines; /* any of the parts, which is kept for `line_at`; may be empty */
};

struct interpreter {
	/* `facts` are those of the file. */
	struct interpreted_function (*decode)(const void *facts, const struct function_parts *sent);
	/* The line of a frame's position, or 0. NULL if the position is the line. */
	uint32_t (*line_at)(const void *facts, struct bytes lines, uint32_t first_line,
			    uint32_t position);
	const char *torn, *unnamed; /* reasons why a stack is incomplete */
	/* A whole stack has a call of the loop for each run, but for moments at its inner end. */
	bool counts_runs;
	/* Its frames may run as generated code, which stores the position only before a call. */
	bool has_compiler;
};

struct relative_range {
	uint64_t start, end;
};

static inline bool range_holds(struct relative_range range, uint64_t relative_address)
{
	return range.start <= relative_address && relative_address < range.end;
}

/* What `recognize` returns. */
struct interpreter_file {
	struct runtime_file file;
	const struct interpreter *interpreter; /* NULL if this build's frames cannot be read */
	uint64_t facts[INTERPRETER_FACT_WORDS];
	/* The code of the loop, for runs that have no mark. The first is needed in any case. */
	struct relative_range loops[INTERPRETER_LOOP_LIMIT];
	/* Functions that only set up a call of the loop, and are replaced along with it. */
	struct relative_range entries[INTERPRETER_LOOP_LIMIT];
	/* Each may be empty. The first is called by the loop, and is replaced along with it. */
	struct relative_range inner_loop;
	struct relative_range stack_switch; /* there, the frames may be another fiber's */
};

/* Sets `entries` to this function and those that it calls, which may be nameless. */
void interpreter_find_entries(struct interpreter_file *file, const struct object *object,
			      const char *name);
/* Adds to `loops` the parts that the compiler has split off from them, which may be nameless. */
void interpreter_add_split_parts(struct interpreter_file *file, const struct object *object);

void *interpreted_create(struct source *const *kernel);
void interpreted_destroy(void *state);
void interpreted_close_chunk(void *state);
void *interpreted_attach(void *state, const struct process_key *key,
			 const struct runtime_file *file, uint64_t bias);
void interpreted_detach(void *opaque);
void interpreted_handle(void *opaque, const struct event *event, size_t size_bytes);
bool interpreted_lacks_memory(const struct event *event);
void interpreted_fill_in(struct event *event, size_t size_bytes, struct process_memory *memory);
const char *interpreted_mix(void *opaque, struct profile *profile, const struct stack_event *event,
			    struct unwind_result native, struct mixed_frame_vec *mixed);

#define INTERPRETER_HOOKS                                                         \
	.create = interpreted_create, .destroy = interpreted_destroy,             \
	.close_chunk = interpreted_close_chunk, .attach = interpreted_attach,     \
	.detach = interpreted_detach, .handle = interpreted_handle,               \
	.lacks_memory = interpreted_lacks_memory, .fill_in = interpreted_fill_in, \
	.mix = interpreted_mix
