#include "collect/walker.h"

#include "collect/runtimes.h"

static bool find_generated_rule(void *context, uint64_t runtime_address, struct bytes code,
				struct rule *rule)
{
	const struct walker *walker = context;
	struct jit_files *files = walker->view->jit;

	if (!walker->may_wait) {
		unwinder_put_off(walker->unwinder);
		return false;
	}
	struct jit_unwind_query query = {
		.fd = files->dump.fd,
		.time_ns = (int64_t)walker->view->event->header.time_ns + files->clock_offset_ns,
		.written_ns = files->polled_ns + files->clock_offset_ns,
		.arch = walker->host->arch,
		.runtime_address = runtime_address,
		.code = code,
	};

	return jit_unwind_rule(&files->unwind_data, &query, rule);
}

static enum generated_step step_generated(void *context, struct machine *machine, bool is_return,
					  struct frame_registers *caller)
{
	struct walker *walker = context;
	const struct attached_runtime *attached = walker->view->attached;

	if (walker->may_wait)
		return attached->runtime->step(
			attached->attachment,
			&(struct runtime_reading){ walker->view->event, machine, &walker->memory },
			is_return, caller);
	unwinder_put_off(walker->unwinder);
	return GENERATED_FAILED;
}

/* A walk that a worker will do again anyway is put off at its first frame of generated code. */
static bool has_own_step(const struct walker *walker, const struct attached_runtime *attached)
{
	static const struct code_region region = { .is_generated = true };
	static const struct unwind_frame frame = { .region = &region };
	const struct runtime *runtime = attached->runtime;

	return runtime->step ||
	       (!walker->may_wait && runtime->needs_reading &&
		runtime->needs_reading(attached->attachment, (struct unwind_result){ &frame, 1 }));
}

static bool keeps_chain(void *context, const struct code_region *region, uint64_t runtime_address)
{
	const struct attached_runtime *attached = ((const struct walker *)context)->view->attached;

	return attached && attached->runtime->keeps_chain &&
	       attached->runtime->keeps_chain(attached->attachment, region, runtime_address);
}

static struct bytes read_memory(void *context, uint64_t runtime_address)
{
	struct walker *walker = context;

	if (walker->may_wait)
		return process_memory_page(&walker->memory, runtime_address);
	unwinder_put_off(walker->unwinder);
	return (struct bytes){ 0 };
}

struct walker *walker_create(struct collector *collector, bool may_wait)
{
	const struct host *host = &collector->options.host;
	struct walker *walker = xcalloc(1, sizeof(*walker));

	walker->unwinder = collector->walker
				   ? unwinder_add_sibling(collector->walker->unwinder, may_wait)
				   : unwinder_create(host->arch, may_wait);
	walker->host = host;
	walker->may_wait = may_wait;
	walker->input.keeps_chain = keeps_chain;
	walker->input.read_memory = read_memory;
	walker->input.context = walker;
	walker->input.pointer_signature_mask = host->pointer_signature_mask;
	vec_push(&collector->walkers, walker);
	return walker;
}

void walkers_destroy(struct collector *collector)
{
	unwinder_destroy(collector->walker->unwinder);
	vec_for_each(walker, &collector->walkers) {
		process_memory_deinit(&(*walker)->memory);
		free(*walker);
	}
	vec_free(&collector->walkers);
}

struct stack_view stack_view_of(const struct image *image, const struct stack_event *event)
{
	struct space *space = image_space_at(image, (int64_t)event->header.time_ns);
	struct attached_runtime *attached = image->runtimes.attached;

	return (struct stack_view){
		.event = event,
		.space = space,
		.jit = image->runtimes.has_dump ? image->runtimes.jit : NULL,
		.attached = attached && attached->runtime->read ? attached : NULL,
		.initial_stack_pointer = image->initial_stack_pointer,
		.lent_frame = image->runtimes.lent_frame,
		.identity = image->identity,
		.pid = image->pid,
		.tid = event->header.pid == image->pid ? event->header.tid : image->pid,
		.is_in_doubt = space != image->space,
	};
}

void stack_view_hold(const struct stack_view *view)
{
	space_ref(view->space);
	jit_files_ref(view->jit);
	if (view->attached)
		view->attached->references++;
}

void stack_view_release(const struct stack_view *view)
{
	space_unref(view->space);
	jit_files_unref(view->jit);
	attached_runtime_unref(view->attached);
}

static void take_blocks(struct unwind_input *input, const struct stack_event *event)
{
	input->return_trampoline = 0;
	input->segment_count = 0;
	input->goroutine = NULL;
	input->next_code.size = 0;
	for (const struct block *block = NULL; (block = next_stack_block(event, block));) {
		struct bytes bytes = { (const uint8_t *)(block + 1), block->size_bytes };

		if (block->kind == BLOCK_NEXT_CODE)
			input->next_code = bytes;
		if (block->kind == BLOCK_HIDDEN_RETURNS) {
			input->return_trampoline = block->runtime_address;
			input->hidden_returns = bytes;
		}
		if (block->kind == BLOCK_GOROUTINE)
			input->goroutine = (const struct goroutine *)(block + 1);
		if (block->kind == BLOCK_USER_STACK && input->segment_count < STACK_SEGMENT_LIMIT)
			input->segments[input->segment_count++] =
				(struct stack_segment){ block->runtime_address, bytes };
	}
}

static struct unwind_result walk_with_runtime(struct walker *walker,
					      struct attached_runtime *attached)
{
	const struct runtime *runtime = attached->runtime;
	WHILE_LOCKED_IF(walker->may_wait, &attached->lock);
	struct unwind_result result = unwinder_walk(walker->unwinder, &walker->input);
	struct machine machine;

	if (walker->may_wait) {
		machine_init(&machine, walker->host->arch, &walker->input);
		result.notes = runtime->read(
			attached->attachment,
			&(struct runtime_reading){ walker->view->event, &machine, &walker->memory },
			result);
	} else if (result.stop != UNWIND_PUT_OFF && runtime->needs_reading &&
		   runtime->needs_reading(attached->attachment, result)) {
		result.stop = UNWIND_PUT_OFF;
	}
	return result;
}

struct unwind_result walker_walk(struct walker *walker, const struct stack_view *view)
{
	const struct stack_event *event = view->event;
	struct unwind_input *input = &walker->input;
	/* The jitdump's rules last only until the next look at it. */
	WHILE_LOCKED_IF(walker->may_wait && view->jit, &view->jit->lock);

	walker->view = view;
	input->registers = &event->registers;
	input->regions = view->space->regions.items;
	input->region_count = view->space->regions.count;
	input->initial_stack_pointer = view->initial_stack_pointer;
	input->lent_frame = view->lent_frame;
	input->program = view->identity;
	input->time_ns = event->header.time_ns;
	input->vector_granules = event->flags >> CAPTURE_VECTOR_SHIFT;
	input->is_whole = !(event->flags & CAPTURE_CUT);
	input->is_32_bit = event->flags & CAPTURE_32_BIT;
	input->after_int3 = event->flags & CAPTURE_AFTER_INT3;
	input->in_system_call = event->flags & CAPTURE_IN_SYSTEM_CALL;
	take_blocks(input, event);
	input->find_generated_rule = view->jit ? find_generated_rule : NULL;
	input->step_generated =
		view->attached && has_own_step(walker, view->attached) ? step_generated : NULL;
	if (walker->may_wait) {
		process_memory_begin(&walker->memory,
				     (struct task){ walker->host->proc, view->tid }, view->identity,
				     (int64_t)event->header.time_ns, host_now_ns(walker->host));
		walker->memory.leader = view->pid;
	}
	struct unwind_result result = view->attached ? walk_with_runtime(walker, view->attached)
						     : unwinder_walk(walker->unwinder, input);

	if (view->is_in_doubt && result.stop != UNWIND_ROOT && result.stop != UNWIND_PUT_OFF)
		result.stop = UNWIND_MAPPINGS_LOST;
	return result;
}
