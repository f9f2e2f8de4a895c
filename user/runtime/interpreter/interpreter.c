#include "runtime/interpreter/interpreter.h"

#include "kernel/runtime_programs.h"
#include "kernel/source.h"
#include "runtime/interpreter/mix.h"

struct recording {
	struct source *const *kernel;
	struct function_cache functions;
};

struct attachment {
	struct recording *recording;
	struct process_key key;
	struct interpreted_process process;
};

void *interpreted_create(struct source *const *kernel)
{
	struct recording *recording = NEW(struct recording, kernel);

	function_cache_init(&recording->functions);
	return recording;
}

void interpreted_destroy(void *state)
{
	function_cache_deinit(&((struct recording *)state)->functions);
	free(state);
}

void interpreted_close_chunk(void *state)
{
	function_cache_forget_frames(&((struct recording *)state)->functions);
}

/* NULL without a kernel. */
static struct runtime_programs *programs_of(const struct attachment *attachment)
{
	struct source *const *kernel = attachment->recording->kernel;

	return kernel && *kernel ? source_runtime_programs(*kernel) : NULL;
}

void *interpreted_attach(void *state, const struct process_key *key,
			 const struct runtime_file *file, uint64_t bias)
{
	const struct interpreter_file *own = (const struct interpreter_file *)file;
	struct interpreter_process told = { bias };

	if (!own->interpreter)
		return NULL;
	struct attachment *attachment =
		NEW(struct attachment, state, *key, { *own, bias, key->pid });

	memcpy(told.facts, own->facts, sizeof(told.facts));
	if (programs_of(attachment))
		runtime_programs_add_process(programs_of(attachment), file->runtime->programs, key,
					     &told, sizeof(told));
	return attachment;
}

void interpreted_detach(void *opaque)
{
	struct attachment *attachment = opaque;

	if (programs_of(attachment))
		runtime_programs_remove_process(programs_of(attachment), &attachment->key);
	free(attachment);
}

void interpreted_handle(void *opaque, const struct event *event, size_t size_bytes)
{
	const struct attachment *attachment = opaque;

	if (function_cache_add(&attachment->recording->functions, &attachment->process,
			       (const struct function_event *)event, size_bytes) &&
	    programs_of(attachment))
		runtime_programs_put(
			programs_of(attachment), attachment->process.file.file.runtime->programs,
			"sent_functions", &(uint32_t){ 0 }, &(struct sent_functions){ 0 });
}

bool interpreted_lacks_memory(const struct event *event)
{
	const struct function_event *function = (const struct function_event *)event;

	for (size_t i = 0; i < FUNCTION_PART_LIMIT; i++)
		if (function->part_bytes[i] && function->absent_parts[i])
			return true;
	return false;
}

/* A forked process has no page of a file or of shared memory until it has touched that page. */
void interpreted_fill_in(struct event *event, size_t size_bytes, struct process_memory *memory)
{
	struct function_event *function = (struct function_event *)event;
	struct reader reader = { { function->parts, size_bytes - sizeof(*function) } };

	for (size_t i = 0; i < FUNCTION_PART_LIMIT; i++) {
		struct bytes part = reader_take(&reader, function->part_bytes[i]);

		if (part.size && function->absent_parts[i] &&
		    process_memory_read(memory, function->absent_parts[i], (void *)part.data,
					part.size))
			function->absent_parts[i] = 0;
	}
}

const char *interpreted_mix(void *opaque, struct profile *profile, const struct stack_event *event,
			    struct unwind_result native, struct mixed_frame_vec *mixed)
{
	const struct attachment *attachment = opaque;
	struct interpreted_stack stack = { &attachment->process };

	for (const struct block *block = NULL; (block = next_stack_block(event, block));)
		if (block->kind == BLOCK_RUNTIME && !stack.block_count++)
			stack.blocks = (const struct interpreted_block *)block;
	return interpreted_stack_mix(&attachment->recording->functions, profile, &stack, native,
				     mixed);
}
