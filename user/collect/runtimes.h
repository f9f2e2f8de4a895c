/* Following the language runtime in each process, and turning its frames into nodes. */
#pragma once

#include "collect/state.h"

void runtimes_init(struct collector *collector);
void runtimes_deinit(struct collector *collector);

/* A program has begun in a process: in a fork of `parent`, unless that is NULL. */
void runtimes_begin(struct collector *collector, struct process *process,
		    const struct task_event *event, const struct process *parent);
void runtimes_map(struct collector *collector, struct process *process,
		  const struct code_region *region, const struct mapping *mapping,
		  const struct mapper *mapper);
/* The program has ended, or is no longer followed. */
void runtimes_end(struct collector *collector, struct process *process);
/* Gives the open chunk what it needs to stand alone. */
void runtimes_close_chunk(struct collector *collector);

void runtimes_add_code(struct collector *collector, const struct event *event, size_t size_bytes);
/* The `module` of the nodes for a process's generated code. */
uint32_t runtimes_generator(struct collector *collector, const struct process *process,
			    const struct event *event);
/* The rule that the process's jitdump has for generated code, as of the event. */
bool runtimes_find_rule(const struct collector *collector, const struct process *process,
			const struct event *event, uint64_t runtime_address, struct bytes code,
			struct rule *rule);
