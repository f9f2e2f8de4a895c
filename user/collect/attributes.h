/* Following what threads and processes publish about themselves; see model/published.h. */
#pragma once

#include "collect/images.h"

void attributes_init(struct collector *collector);

/* These tell the kernel where an image's threads keep their attributes. */
void attributes_map(struct collector *collector, const struct image *image,
		    const struct space *space);
void attributes_inherit(struct collector *collector, const struct image *image,
			const struct image *parent);
void attributes_end(struct collector *collector, const struct image *image);

/* For a process that has just begun, exec'd or been found. */
void attributes_begin(struct process *process, const struct task_event *event);
/* A fork keeps its parent's service, though not the context that may have named it. */
void attributes_pass_on_service(struct process *process, const struct process *parent);
/* Takes any event of a thread. The attributes of its own stack are those of its next samples. */
void attributes_note(struct collector *collector, struct thread *thread,
		     const struct event *header);
/* For a sample that is still to come: the open chunk's number for one of the sealed chunk's. */
uint32_t attributes_carry(struct collector *collector, struct thread *thread,
			  const struct chunk *sealed, uint32_t number);
