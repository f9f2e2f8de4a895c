#include "collect/stacks.h"

#include "collect/runtimes.h"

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
	char name[128];

	snprintf(name, sizeof(name), FRAME_INCOMPLETE_PREFIX "%s]", reason);
	stack_builder_push(builder, chunk, NODE_LABEL,
			   label_address(profile_intern(chunk->profile, name), CATEGORY_OTHER));
}

/* One stack on its way into the chunk. */
struct user_stack {
	struct collector *collector;
	struct stack_builder *builder;
	const struct process *process;
	const struct stack_event *event;
	uint32_t generator; /* none until it is needed */
	const struct unwind_frame *leaf;
};

static bool find_generated_rule(void *context, uint64_t runtime_address, struct bytes code,
				struct rule *rule)
{
	const struct user_stack *stack = context;

	return runtimes_find_rule(stack->collector, stack->process, &stack->event->header,
				  runtime_address, code, rule);
}

static struct unwind_result walk(struct user_stack *stack)
{
	struct collector *collector = stack->collector;
	const struct process *process = stack->process;
	const struct stack_event *event = stack->event;
	struct unwind_input *input = &collector->unwind_input;

	input->find_generated_rule = find_generated_rule;
	input->context = stack;
	input->registers = &event->registers;
	input->regions = process->space.items;
	input->region_count = process->space.count;
	input->initial_stack_pointer = process->initial_stack_pointer;
	input->pointer_signature_mask = collector->options.pointer_signature_mask;
	input->is_32_bit = event->flags & CAPTURE_32_BIT;
	input->in_system_call = event->flags & CAPTURE_IN_SYSTEM_CALL;
	input->segment_count = 0;
	input->goroutine = NULL;
	input->next_code.size = 0;
	for (const struct block *block = NULL; (block = next_stack_block(event, block));) {
		if (block->kind == BLOCK_NEXT_CODE)
			input->next_code =
				(struct bytes){ (const uint8_t *)(block + 1), block->size_bytes };
		if (block->kind == BLOCK_GOROUTINE)
			input->goroutine = (const struct goroutine *)(block + 1);
		if (block->kind == BLOCK_USER_STACK && input->segment_count < STACK_SEGMENT_LIMIT)
			input->segments[input->segment_count++] = (struct stack_segment){
				block->runtime_address,
				{ (const uint8_t *)(block + 1), block->size_bytes },
			};
	}
	return unwinder_walk(collector->unwinder, input);
}

/* Where the compiler's file is stripped, only the names that it writes out cover its builtins. */
static bool is_builtin(const struct user_stack *stack, const struct unwind_frame *frame)
{
	const struct process_runtime *state = &stack->process->runtime;

	return state->stripped_compiler && frame->region->object &&
	       frame->region->object->serial == state->stripped_compiler && state->jit &&
	       (state->jit->dump.fd >= 0 || state->jit->map.fd >= 0) &&
	       unwinder_lacks_table(stack->collector->unwinder, frame, frame == stack->leaf);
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
			runtimes_generator(collector, stack->process, &stack->event->header);
	stack_builder_push(stack->builder, collector->chunk,
			   region ? stack->generator : NODE_NO_FILE, frame->runtime_address);
}

static struct python_stack python_stack_of(const struct process *process,
					   const struct stack_event *event)
{
	struct python_stack stack = { NULL, 0, process->pid, process->runtime.loop_start,
				      process->runtime.loop_end };

	for (const struct block *block = NULL; (block = next_stack_block(event, block));)
		if (block->kind == BLOCK_PYTHON_FRAME && !stack.block_count++)
			stack.blocks = (const struct python_block *)block;
	return stack;
}

static void push_mixed_frames(struct user_stack *stack, struct unwind_result native)
{
	struct collector_runtimes *runtimes = &stack->collector->runtimes;
	struct chunk *chunk = stack->collector->chunk;
	struct python_stack python = python_stack_of(stack->process, stack->event);
	const char *flaw =
		python_mix(&runtimes->python, chunk->profile, &python, native, &runtimes->mixed);

	if (flaw)
		push_incomplete(stack->builder, chunk, flaw);
	for (size_t i = runtimes->mixed.count; i-- > 0;) {
		const struct mixed_frame *frame = &runtimes->mixed.items[i];

		if (frame->native)
			push_native(stack, frame->native);
		else
			stack_builder_push(stack->builder, chunk, NODE_FRAME, frame->row);
	}
}

static void push_user_frames(struct user_stack *stack)
{
	struct unwind_result result = walk(stack);

	stack->leaf = result.frames;
	if (stack->process->runtime.python.runtime_address) {
		push_mixed_frames(stack, result);
		return;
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

uint32_t stacks_add(struct collector *collector, const struct process *process,
		    const struct stack_event *event)
{
	struct stack_builder *builder = &cpu_state(collector, event->header.cpu)->builder;

	stack_builder_begin(builder);
	if (event->flags & CAPTURE_SKIPPED)
		push_incomplete(builder, collector->chunk, unwind_stop_text(UNWIND_NOT_CAPTURED));
	else if (process && (event->flags & CAPTURE_HAS_USER))
		push_user_frames(
			&(struct user_stack){ collector, builder, process, event, NO_INDEX });
	for (const struct block *block = NULL; (block = next_stack_block(event, block));)
		if (block->kind == BLOCK_KERNEL_STACK)
			push_kernel_frames(builder, collector->chunk, block,
					   event->header.kind == EVENT_SAMPLE);
	return builder->top;
}
