/*
 * Language runtimes. Each is a folder that defines one constant `struct runtime`, listed in
 * runtime.c. One that names its machine code in a file needs only `describe`, as jit/ reads those
 * files. One whose frames are captured in the kernel has `attach` and the hooks around it. One
 * whose frames are read from the stack's copy and the process's memory has those, and `read`.
 */
#pragma once

#include "abi/event.h"
#include "process/memory.h"
#include "profile/profile.h"
#include "unwind/machine.h"

enum {
	INLINED_FUNCTION_LIMIT = 32
};

struct script_function {
	const char *name;
	const char *file; /* NULL if unknown */
	uint32_t line;	  /* where it begins; 0 if unknown */
};

/* What a piece of generated code was compiled from. */
struct script_code {
	struct script_function functions[INLINED_FUNCTION_LIMIT]; /* outermost first */
	size_t function_count;
	const char *tier; /* NULL if unknown */
	bool has_false_lines;
	bool is_stand_in; /* it only calls the interpreter, whose own frame is better if there is
			     one */
	uint32_t line_shift_bytes; /* how far the addresses of its lines overshoot */
};

/* What a runtime has learned from its file. It may be the first member of a larger block. */
struct runtime_file {
	const struct runtime *runtime;
	/* Its built-in code without unwind tables has no symbols, but is named like generated code.
	 */
	bool has_nameless_builtins;
	bool is_launcher; /* the runtime is in a library that this program will load */
	/*
	 * If not 0, the code that it generates in shared memory builds no frame, but is jumped to
	 * and runs in the frame that a function has at this relative address.
	 */
	uint64_t lent_frame;
};

struct mixed_frame {
	const struct unwind_frame *native; /* or NULL, and then */
	uint32_t row;			   /* of the profile's frames */
	bool has_fallback; /* `row` replaces `native`, unless the process names its code in a file
			    */
};

struct mixed_frame_vec VEC_OF(struct mixed_frame);

/* What a worker has for reading one stack. */
struct runtime_reading {
	const struct stack_event *event;
	/* For machine_read() of the copied stack. In `read`, it has the innermost registers. */
	struct machine *machine;
	struct process_memory *memory;
};

struct source;

struct runtime {
	const char *name, *color;      /* of its category */
	const char *source_endings[4]; /* of the files that may be shown as its sources */
	/* On a worker, for every file. A block for the caller to free if it holds the runtime. */
	struct runtime_file *(*recognize)(const struct object *object);
	/* Its BPF object, or NULL; see kernel/runtime_programs.h. */
	const void *(*programs)(size_t *size_bytes);

	/*
	 * On the collector's thread, so none may wait. The state is made on first sight, and serves
	 * one recording. `kernel`, and what it points to, may be NULL.
	 */
	void *(*create)(struct source *const *kernel);
	void (*destroy)(void *state);
	void (*close_chunk)(void *state); /* rows of the profile are void from now on */
	/* The state of one process that has the file at `bias`; NULL if its frames cannot be read.
	 */
	void *(*attach)(void *state, const struct process_key *key, const struct runtime_file *file,
			uint64_t bias);
	void (*detach)(void *attachment);
	/* May be NULL. */
	void (*handle)(void *attachment, const struct event *event, size_t size_bytes);
	/* May be NULL. If it says so, `fill_in` has the event first, on a worker. */
	bool (*lacks_memory)(const struct event *event);
	void (*fill_in)(struct event *event, size_t size_bytes, struct process_memory *memory);
	/*
	 * Replaces `mixed`, innermost first. Returns why the stack is incomplete, or NULL. If there
	 * is `read`, this is called only with its notes, in `native`, and without the lock.
	 */
	const char *(*mix)(void *attachment, struct profile *profile,
			   const struct stack_event *event, struct unwind_result native,
			   struct mixed_frame_vec *mixed);

	/*
	 * On any thread, without the lock: whether a stack that no worker has walked needs `read`.
	 * May be NULL. With `step`, each stack that has generated code does anyway.
	 */
	bool (*needs_reading)(const void *attachment, struct unwind_result native);
	chain_checker *keeps_chain; /* likewise; its context is the attachment */
	/*
	 * On a worker, which holds a lock of the attachment's from a walk's first `step` to the
	 * `read` that follows each walk. `step` may be NULL; see generated_stepper.
	 */
	enum generated_step (*step)(void *attachment, const struct runtime_reading *reading,
				    bool is_return, struct frame_registers *caller);
	/* Returns notes for `mix`, or NULL to leave the frames as they are. */
	void *(*read)(void *attachment, const struct runtime_reading *reading,
		      struct unwind_result native);
	void (*free_notes)(void *notes); /* on the collector's thread, before `detach` */

	/* Takes apart the name of generated code, in place. False, with no change, if it is no
	 * script. */
	bool (*describe)(char *name, struct script_code *code);
	/* What to do if it wrote no names, and if `stack_flag` is not among its flags. */
	const char *naming_advice, *stack_flag, *stack_advice;
	/* If its perf map lists the code of one moment: the flag that keeps addresses from reuse.
	 */
	const char *keeping_flag, *keeping_advice;
};

extern const struct runtime runtime_python, runtime_php, runtime_ruby, runtime_v8, runtime_hotspot;
/* Stands for the maker of generated code that is none of those. */
extern const struct runtime runtime_unknown;

/* As `recognize`, for whichever runtime the file holds. */
struct runtime_file *runtime_in(const struct object *object);
/* Whether the name ends like that of some runtime's source files. */
bool runtime_is_source(const char *file);
/* The runtime that spells a script function's name this way, having described it; or NULL. */
const struct runtime *runtime_describe(char *name, struct script_code *code);

struct script_frame {
	const struct runtime *runtime;
	struct script_function function;
	const char *tier;
	uint32_t line;
	uint16_t inline_depth;
	bool is_stub; /* the runtime's own code */
};

/* Returns the row of the profile's frames. */
uint32_t runtime_add_frame(struct profile *profile, struct script_frame frame);
/* Of a row that runtime_add_frame() made. */
uint32_t runtime_copy_frame(struct profile *profile, const struct profile *from, uint32_t row);
/* Adds a sentence to the summary, unless it is there. */
void runtime_advise(struct profile *profile, const struct runtime *runtime, const char *advice);
