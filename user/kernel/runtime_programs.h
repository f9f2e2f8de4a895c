/*
 * Loading each runtime's BPF object on first need, and telling the kernel which processes are its.
 * See bpf/runtimes/hooks.h. A need may arise amid events, so an error is kept for the source.
 */
#pragma once

#include "abi/attributes.h"
#include "abi/runtime.h"
#include "base/error.h"
#include "base/vec.h"

/* NAME_programs__elf_bytes(), from the skeleton of bpf/runtimes/NAME. It stands for the runtime. */
typedef const void *runtime_object(size_t *size_bytes);

struct loaded_runtime {
	runtime_object *object;
	VEC(struct bpf_object *) copies; /* a program that the core loads late needs another */
	uint32_t loaded_hooks;		 /* a bit for each of its programs */
	struct bpf_link *walk;		 /* may be NULL */
};

/* It starts zeroed, but for `loader`. */
struct runtime_programs {
	struct loader *loader;
	VEC(struct loaded_runtime) runtimes; /* the first has id 1 */
	struct error *error;
};

void runtime_programs_deinit(struct runtime_programs *programs);
/* Returns its id, or 0 if it cannot be loaded. */
uint32_t runtime_programs_need(struct runtime_programs *programs, runtime_object *object);
/* Loads the counterparts of what the core has loaded since. Returns any error so far. */
struct error *runtime_programs_catch_up(struct runtime_programs *programs);

/* `facts` are at most RUNTIME_FACT_WORDS long. */
void runtime_programs_add_process(struct runtime_programs *programs, runtime_object *object,
				  const struct process_key *key, const void *facts,
				  size_t size_bytes);
void runtime_programs_remove_process(struct runtime_programs *programs,
				     const struct process_key *key);
/* Says where a process's threads keep their attributes, or with NULL that it has ended. */
void runtime_programs_set_attributes(struct runtime_programs *programs,
				     const struct process_key *key,
				     const struct attribute_sources *sources);
/* Sets an entry in one of the runtime's own maps. */
void runtime_programs_put(struct runtime_programs *programs, runtime_object *object,
			  const char *map, const void *key, const void *value);
