#include "collect/images.h"

#include "collect/attributes.h"
#include "collect/runtimes.h"

struct space *space_create(struct collector *collector)
{
	struct space *space = xcalloc(1, sizeof(*space));

	*space = (struct space){ .references = 1,
				 .next = collector->spaces,
				 .link = &collector->spaces };
	if (space->next)
		space->next->link = &space->next;
	return collector->spaces = space;
}

void space_unref(struct space *space)
{
	if (!space || --space->references)
		return;
	*space->link = space->next;
	if (space->next)
		space->next->link = space->link;
	address_space_deinit(&space->regions);
	free(space);
}

void image_unref(struct collector *collector, struct image *image)
{
	if (--image->references)
		return;
	runtimes_end(collector, image);
	attributes_end(collector, image);
	space_unref(image->space);
	space_unref(image->certain);
	free(image);
}

static bool take_steps(struct collector *collector, struct image *image)
{
	bool has_moved = false;

	for (struct step *step; (step = image->first_step) && step->take(collector, image, step);) {
		image->first_step = step->next;
		free(step);
		has_moved = true;
	}
	return has_moved;
}

void image_add_step(struct collector *collector, struct image *image, struct step *step)
{
	bool is_first = !image->first_step;

	*(is_first ? &image->first_step : &image->last_step->next) = step;
	image->last_step = step;
	if (is_first)
		take_steps(collector, image);
	if (is_first && image->first_step)
		vec_push(&collector->waiting_images, image_ref(image));
}

/* A step of one image may be what another waits for. */
void images_advance(struct collector *collector)
{
	for (bool has_moved = true; has_moved;) {
		size_t kept = 0;

		has_moved = false;
		for (size_t i = 0; i < collector->waiting_images.count; i++) {
			struct image *image = collector->waiting_images.items[i];

			has_moved |= take_steps(collector, image);
			if (image->first_step)
				collector->waiting_images.items[kept++] = image;
			else
				image_unref(collector, image);
		}
		collector->waiting_images.count = kept;
	}
}

struct job_step {
	struct step step;
	struct job *job;
};

static bool take_job(struct collector *collector, struct image *image, struct step *step)
{
	struct job *job = ((struct job_step *)step)->job;

	(void)image;
	if (is_awaited(collector, job))
		return false;
	job_unref(job, collector);
	return true;
}

void image_await(struct collector *collector, struct image *image, struct job *job)
{
	struct step *current = image->first_step;

	job->references++;
	workers_submit(collector->file_workers, job);
	current->next = &NEW(struct job_step, { take_job, current->next }, job)->step;
	if (image->last_step == current)
		image->last_step = current->next;
}

void image_begin(struct collector *collector, struct process *process,
		 const struct task_event *event)
{
	image_end(collector, process);
	process->image = NEW(struct image, .references = 1, .process = process, .pid = process->pid,
			     .parent_pid = process->parent_pid, .identity = process->identity,
			     .initial_stack_pointer = event->initial_stack_pointer,
			     .space = space_create(collector));
	runtimes_begin(collector, process->image, event);
	attributes_begin(process, event);
}

struct fork_step {
	struct step step;
	struct image *child;
};

/* A parent that was found running may have got its description only now. */
static void copy_description(struct process *process, const struct process *parent)
{
	if (!process || !parent || process->command_line || !parent->command_line)
		return;
	free(process->name);
	process->name = xstrdup(parent->name);
	process->command_line = xstrdup(parent->command_line);
	attributes_pass_on_service(process, parent);
}

static bool take_fork(struct collector *collector, struct image *parent, struct step *step)
{
	struct image *child = ((struct fork_step *)step)->child;

	space_unref(child->space);
	child->space = space_ref(parent->space);
	child->certain = parent->certain ? space_ref(parent->certain) : NULL;
	child->read_until_ns = parent->read_until_ns;
	copy_description(child->process, parent->process);
	runtimes_inherit(collector, child, parent);
	attributes_inherit(collector, child, parent);
	child->is_unborn = false;
	image_unref(collector, child);
	return true;
}

static bool take_birth(struct collector *collector, struct image *image, struct step *step)
{
	(void)collector, (void)step;
	return !image->is_unborn;
}

void image_inherit(struct collector *collector, struct image *image, struct image *parent)
{
	image->is_unborn = true;
	image_add_step(collector, parent,
		       &NEW(struct fork_step, { take_fork }, image_ref(image))->step);
	if (image->is_unborn)
		image_add_step(collector, image, NEW(struct step, take_birth));
}

void image_end(struct collector *collector, struct process *process)
{
	struct image *image = TAKE(process->image);

	if (!image)
		return;
	image->process = NULL;
	if (process->end_ns != NO_TIME)
		image->runtimes.end_unix_ns = unix_time(collector, process->end_ns);
	image_unref(collector, image);
}
