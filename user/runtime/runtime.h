/*
 * Language runtimes. Each is a folder that defines one constant `struct runtime`, listed in
 * runtime.c. One that compiles to machine code needs nothing more, as jit/ reads the files in which
 * it names that code. An interpreter also needs its frames captured: see python/.
 */
#pragma once

#include "object/object.h"
#include "profile/profile.h"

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

struct runtime {
	const char *name, *color; /* of its category */
	/* Whether a file holds the runtime. This is asked of every mapping, so it must be quick. */
	bool (*is_in)(const struct object *object);
	/* Takes apart the name of generated code, in place. False, with no change, if it is no
	 * script. */
	bool (*describe)(char *name, struct script_code *code);
	/* What to do if it wrote no names, and if `stack_flag` is not among its flags. */
	const char *naming_advice, *stack_flag, *stack_advice;
	/* If its perf map lists the code of one moment: the flag that keeps addresses from reuse.
	 */
	const char *keeping_flag, *keeping_advice;
	/* It also names the code without unwind tables that is built into its own file. */
	bool names_builtins;
};

extern const struct runtime runtime_python, runtime_v8, runtime_hotspot;
/* Stands for the maker of generated code that is none of those. */
extern const struct runtime runtime_unknown;

/* The runtime that a file holds, or NULL. */
const struct runtime *runtime_in(const struct object *object);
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
