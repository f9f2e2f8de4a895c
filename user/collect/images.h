/*
 * A process's image: its address space and runtimes, from one exec to the next.
 *
 * What happens to an image is a series of steps, taken in order. A step that needs a worker's
 * result holds up the later ones of its own image, and nothing else. So a stack always meets the
 * address space as it was, though the process may be long gone:
 *
 *	map libc (waits for the file) -> stack -> map libm -> stack -> fork -> end
 */
#pragma once

#include "base/thread.h"
#include "collect/state.h"

/* Regions that never change once they are shared, so that any thread may walk them. */
struct space {
	struct address_space regions;
	uint32_t references;
	struct space *next, **link; /* among all the collector's */
};

struct space *space_create(struct collector *collector);
void space_unref(struct space *space);

static inline struct space *space_ref(struct space *space)
{
	space->references++;
	return space;
}

/* The first member of a block from malloc(). */
struct step {
	/* False if it must wait. Otherwise it has released all but the block. */
	bool (*take)(struct collector *collector, struct image *image, struct step *step);
	struct step *next;
};

/* A runtime's state for one process. Only the collector's thread counts references. */
struct attached_runtime {
	const struct runtime *runtime;
	void *attachment;
	uint32_t references;
	pthread_mutex_t lock; /* for workers */
};

struct image_runtimes {
	struct process_key key;
	int64_t start_unix_ns, end_unix_ns;

	const struct runtime *interpreter; /* one that attaches, or NULL */
	struct attached_runtime *attached; /* NULL if it could not */
	uint32_t module;		   /* its file, pinned */
	uint64_t bias;
	uint64_t lent_frame;	/* its file's, as a runtime address */
	uint64_t advised_chunk; /* the last that was told why there is no attachment */

	const struct runtime *compiler; /* one that names its code in a file, or NULL */
	uint64_t stripped_compiler;	/* its object's serial, if its builtins have no symbols */
	struct jit_files *jit;		/* NULL until it has generated code */
	bool owns_jit, has_dump;
	bool is_read;	  /* the attached runtime has named frames by itself */
	struct job *poll; /* the latest look at those files */
	int64_t polled_ns;
};

struct image {
	uint32_t references;
	struct process *process; /* NULL once that has moved on */
	uint32_t pid, parent_pid;
	uint64_t identity;
	uint64_t initial_stack_pointer;
	struct step *first_step, *last_step;
	bool is_unborn; /* the parent has yet to reach the fork */

	struct space *space;
	/* After a loss of mappings: what `space` reflects, and what is certain until then. */
	int64_t read_from_ns, read_until_ns;
	struct space *certain;
	struct job *reading; /* of /proc, while it is awaited */

	size_t held_bytes; /* of its stacks that wait */
	struct image_runtimes runtimes;
};

/* Gives the process an empty image, in place of any that it has. */
void image_begin(struct collector *collector, struct process *process,
		 const struct task_event *event);
/* Makes a new image the copy of another. */
void image_inherit(struct collector *collector, struct image *image, struct image *parent);
/* The process has exited, exec'd, or is no longer followed. */
void image_end(struct collector *collector, struct process *process);
void image_unref(struct collector *collector, struct image *image);

static inline struct image *image_ref(struct image *image)
{
	image->references++;
	return image;
}

/* The regions that can be trusted for a stack of this time. */
static inline struct space *image_space_at(const struct image *image, int64_t time_ns)
{
	return image->certain && time_ns < image->read_until_ns ? image->certain : image->space;
}

static inline struct task image_task(const struct collector *collector, uint32_t tid)
{
	return (struct task){ collector->options.host.proc, tid };
}

/* Takes over the step, and takes it now or in its turn. */
void image_add_step(struct collector *collector, struct image *image, struct step *step);
/* From within a step: submits a job for the file workers, which all later steps wait for. */
void image_await(struct collector *collector, struct image *image, struct job *job);
/* Takes every step that can be taken. */
void images_advance(struct collector *collector);

/* Whether a step should go on waiting for a job. */
static inline bool is_awaited(const struct collector *collector, const struct job *job)
{
	return !job->is_finished && !collector->has_stopped && !job_has_stalled(job);
}
