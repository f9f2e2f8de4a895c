#include "collect/frames.h"

#include "collect/runtimes.h"
#include "collect/walker.h"
#include "profile/advice.h"

static uint32_t chunk_module(struct collector *collector, uint32_t module)
{
	struct u32_vec *rows = &collector->chunk_modules;

	if (module >= rows->count)
		vec_extend(rows, module + 1 - rows->count);
	if (!rows->items[module])
		rows->items[module] =
			1 + chunk_add_module(collector->chunk,
					     &collector->modules.modules.items[module]);
	return rows->items[module] - 1;
}

static void push_incomplete(struct stack_builder *builder, struct chunk *chunk, const char *reason)
{
	stack_builder_push(builder, chunk, NODE_LABEL, chunk_incomplete_label(chunk, reason));
}

/* One stack on its way into the chunk. */
struct user_stack {
	struct collector *collector;
	struct stack_builder *builder;
	struct image *image;
	const struct stack_event *event;
	uint32_t generator; /* none until it is needed */
	const struct unwind_frame *leaf;
};

/* Where the compiler's file is stripped, only the names that it writes out cover its builtins. */
static bool is_builtin(const struct user_stack *stack, const struct unwind_frame *frame)
{
	const struct image_runtimes *state = &stack->image->runtimes;

	return state->stripped_compiler && frame->region->object &&
	       frame->region->object->serial == state->stripped_compiler && state->jit &&
	       state->jit->has_names &&
	       unwinder_lacks_table(stack->collector->walker->unwinder, frame,
				    frame == stack->leaf);
}

static inline void push_native(struct user_stack *stack, const struct unwind_frame *frame)
{
	struct collector *collector = stack->collector;
	const struct code_region *region = frame->region;

	if (region && !region->is_generated && !is_builtin(stack, frame)) {
		stack_builder_push(stack->builder, collector->chunk,
				   chunk_module(collector, region->module),
				   frame->runtime_address - region->bias);
		return;
	}
	if (region && stack->generator == NO_INDEX)
		stack->generator =
			runtimes_generator(collector, stack->image, &stack->event->header);
	stack_builder_push(stack->builder, collector->chunk,
			   region ? stack->generator : NODE_NO_FILE, frame->runtime_address);
}

static void push_mixed_frames(struct user_stack *stack, struct unwind_result native)
{
	const struct image_runtimes *state = &stack->image->runtimes;
	struct mixed_frame_vec *mixed = &stack->collector->mixed;
	struct chunk *chunk = stack->collector->chunk;
	const char *flaw = state->interpreter->mix(state->attached->attachment, chunk->profile,
						   stack->event, native, mixed);

	if (flaw)
		push_incomplete(stack->builder, chunk, flaw);
	for (size_t i = mixed->count; i-- > 0;) {
		const struct mixed_frame *frame = &mixed->items[i];

		if (frame->native &&
		    (!frame->has_fallback || (state->jit && state->jit->has_names)))
			push_native(stack, frame->native);
		else
			stack_builder_push(stack->builder, chunk, NODE_FRAME, frame->row);
	}
}

static void push_user_frames(struct user_stack *stack, struct unwind_result result)
{
	struct image_runtimes *state = &stack->image->runtimes;

	if (state->attached && (result.notes || !state->interpreter->read)) {
		if (result.notes && !state->is_read && state->jit)
			state->jit->needs_no_flags = true;
		state->is_read |= result.notes != NULL;
		push_mixed_frames(stack, result);
		return;
	}
	if (state->interpreter && !state->interpreter->read &&
	    state->advised_chunk != stack->collector->chunk_serial) {
		state->advised_chunk = stack->collector->chunk_serial;
		profile_advise(stack->collector->chunk->profile, state->interpreter->name,
			       state->interpreter->naming_advice, stack->image->pid);
	}
	if (result.stop != UNWIND_ROOT)
		push_incomplete(stack->builder, stack->collector->chunk,
				unwind_stop_text(result.stop));
	for (size_t i = result.frame_count; i-- > 0;)
		push_native(stack, &result.frames[i]);
}

static void push_kernel_frames(struct stack_builder *builder, struct chunk *chunk,
			       const struct block *block, bool is_sample)
{
	const uint64_t *addresses = (const uint64_t *)(block + 1);

	for (size_t i = block->size_bytes / sizeof(*addresses); i-- > 0;) {
		bool is_interrupted_pc = is_sample && i == 0;

		stack_builder_push(builder, chunk, is_sample ? NODE_KERNEL : NODE_HOOKED_KERNEL,
				   addresses[i] - !is_interrupted_pc);
	}
}

uint32_t frames_add(struct collector *collector, struct image *image,
		    const struct stack_event *event, const struct unwind_result *native)
{
	struct stack_builder *builder = &cpu_state(collector, event->header.cpu)->builder;

	stack_builder_begin(builder);
	if (event->flags & CAPTURE_SKIPPED)
		push_incomplete(builder, collector->chunk, unwind_stop_text(UNWIND_NOT_CAPTURED));
	else if (native)
		push_user_frames(&(struct user_stack){ collector, builder, image, event, NO_INDEX,
						       native->frames },
				 *native);
	for (const struct block *block = NULL; (block = next_stack_block(event, block));)
		if (block->kind == BLOCK_KERNEL_STACK)
			push_kernel_frames(builder, collector->chunk, block,
					   event->header.kind == EVENT_SAMPLE ||
						   event->header.kind == EVENT_COUNT);
	return builder->top;
}
