#include "collect/stacks.h"

#include "collect/frames.h"
#include "collect/readers.h"
#include "collect/walker.h"

/* A walk over sleeping threads sends their stacks all at once, and can well pause for this long. */
#define BURST_PATIENCE_NS (100 * NS_PER_MS)

enum {
	/* An image whose steps are held up may fill only this part of the queue. */
	BLOCKED_IMAGE_PARTS = 2,
	THINNING_SHIFT_LIMIT = 8,
};

struct waiting_stack {
	struct job job;
	struct image *image;
	uint64_t chunk_serial;
	uint32_t promise;
	struct stack_view view; /* held, once it is known */
	struct unwind_result result;
	struct stack_event event; /* last, as its blocks follow */
};

static size_t waiting_bytes(const struct stack_event *event)
{
	return sizeof(struct waiting_stack) + event->block_bytes;
}

static void keep_promise(struct collector *collector, const struct waiting_stack *stack,
			 const struct unwind_result *result)
{
	if (stack->chunk_serial == collector->chunk_serial && result->stop != UNWIND_PUT_OFF)
		chunk_keep_promise(collector->chunk, stack->promise,
				   frames_add(collector, stack->image, &stack->event, result));
}

static void walk_on_worker(struct job *job, void *walker)
{
	struct waiting_stack *stack = (struct waiting_stack *)job;
	struct unwind_result result = walker_walk(walker, &stack->view);

	stack->result = result;
	stack->result.frames =
		xduplicate(result.frames, result.frame_count * sizeof(*result.frames));
}

static void take_walk(struct job *job, void *collector)
{
	struct waiting_stack *stack = (struct waiting_stack *)job;
	struct unwind_result result = stack->result;

	if (stack->view.attached != stack->image->runtimes.attached)
		result.notes = NULL;
	keep_promise(collector, stack, &result);
	free((void *)stack->result.frames);
}

static void stack_deinit(struct job *job, void *context)
{
	struct waiting_stack *stack = (struct waiting_stack *)job;
	struct collector *collector = context;

	collector->queue_bytes -= waiting_bytes(&stack->event);
	if (stack->result.notes)
		stack->view.attached->runtime->free_notes(stack->result.notes);
	stack_view_release(&stack->view);
	image_unref(collector, stack->image);
}

static void hand_to_worker(struct collector *collector, struct waiting_stack *stack)
{
	struct stack_view view = stack_view_of(stack->image, &stack->event);

	stack_view_hold(&view);
	stack->view = view;
	workers_submit(collector->unwind_workers, &stack->job);
}

struct stack_step {
	struct step step;
	struct waiting_stack *stack;
};

static bool take_stack_step(struct collector *collector, struct image *image, struct step *step)
{
	struct waiting_stack *stack = ((struct stack_step *)step)->stack;
	struct stack_view view = stack_view_of(image, &stack->event);
	struct unwind_result result = walker_walk(collector->walker, &view);

	image->held_bytes -= waiting_bytes(&stack->event);
	if (result.stop == UNWIND_PUT_OFF && stack->chunk_serial == collector->chunk_serial)
		hand_to_worker(collector, stack);
	else
		keep_promise(collector, stack, &result);
	job_unref(&stack->job, collector);
	return true;
}

static uint32_t enqueue(struct collector *collector, struct image *image,
			const struct stack_event *event)
{
	struct waiting_stack *stack = xreallocarray(NULL, waiting_bytes(event), 1);
	uint32_t promise = chunk_promise_stack(collector->chunk);

	*stack = (struct waiting_stack){ { walk_on_worker, take_walk, stack_deinit },
					 image_ref(image),
					 collector->chunk_serial,
					 promise,
					 .result.stop = UNWIND_PUT_OFF };
	memcpy(&stack->event, event, sizeof(*event) + event->block_bytes);
	collector->queue_bytes += waiting_bytes(event);
	if (!image->first_step) {
		hand_to_worker(collector, stack);
		return promise;
	}
	stack->job.references++;
	image->held_bytes += waiting_bytes(event);
	image_add_step(collector, image, &NEW(struct stack_step, { take_stack_step }, stack)->step);
	return promise;
}

/* In sixteenths, with this event in it. */
static size_t fullness(const struct collector *collector, const struct image *image,
		       const struct stack_event *event)
{
	return (MAX(collector->queue_bytes, BLOCKED_IMAGE_PARTS * image->held_bytes) +
		waiting_bytes(event)) *
	       2 * THINNING_SHIFT_LIMIT / collector->options.queue_limit_bytes;
}

/*
 * As the second half of the queue fills, it takes one in 2, 4, 8... of a thread's samples, and each
 * stands for those that follow. Only samples that had to wait are passed over, and only such
 * samples stand for them, so code whose rules are cached gains nothing.
 */
static uint32_t put_off(struct collector *collector, struct image *image,
			const struct stack_event *event)
{
	size_t level = fullness(collector, image, event);

	if (event->header.kind == EVENT_WAIT_BEGIN && event->wait.was_underway &&
	    level >= THINNING_SHIFT_LIMIT && !collector->is_overrun) {
		collector->is_overrun = !collector_catch_up(collector, BURST_PATIENCE_NS);
		level = fullness(collector, image, event);
	}
	struct thread *thread = event->header.kind == EVENT_SAMPLE
					? find_thread(collector, event->header.tid)
					: NULL;
	bool is_full = level >= 2 * THINNING_SHIFT_LIMIT;

	if (thread && level > THINNING_SHIFT_LIMIT &&
	    thread->stand_in_chunk == collector->chunk_serial &&
	    ++thread->stand_in_uses <
		    1U << (MIN(level, 2 * THINNING_SHIFT_LIMIT) - THINNING_SHIFT_LIMIT))
		return thread->stand_in;
	if (is_full)
		return chunk_promise_stack(collector->chunk);
	uint32_t promise = enqueue(collector, image, event);

	if (thread) {
		thread->stand_in = promise;
		thread->stand_in_chunk = collector->chunk_serial;
		thread->stand_in_uses = 0;
	}
	return promise;
}

uint32_t stacks_add(struct collector *collector, const struct process *process,
		    const struct stack_event *event)
{
	if (!process || (event->flags & (CAPTURE_HAS_USER | CAPTURE_SKIPPED)) != CAPTURE_HAS_USER)
		return frames_add(collector, NULL, event, NULL);
	struct image *image = process->image;

	if (image->first_step)
		return put_off(collector, image, event);
	struct stack_view view = stack_view_of(image, event);
	struct unwind_result result;

	if (!readers_result(collector->readers, &view, &result))
		result = walker_walk(collector->walker, &view);
	if (result.stop == UNWIND_PUT_OFF)
		return put_off(collector, image, event);
	return frames_add(collector, image, event, &result);
}
