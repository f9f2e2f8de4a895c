/* CPython as a runtime: telling the kernel of each interpreter, and naming its frames. */
#include "kernel/runtime_programs.h"
#include "kernel/source.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/mix.h"

#include "python_programs.skel.h"

struct recording {
	struct source *const *kernel;
	struct python_functions functions;
};

struct attachment {
	struct recording *recording;
	struct process_key key;
	struct python_process process;
	uint64_t loop_start, loop_end; /* as in `struct python_stack` */
};

static void *create(struct source *const *kernel)
{
	struct recording *recording = NEW(struct recording, kernel);

	python_functions_init(&recording->functions);
	return recording;
}

static void destroy(void *state)
{
	python_functions_deinit(&((struct recording *)state)->functions);
	free(state);
}

static void close_chunk(void *state)
{
	python_functions_forget_frames(&((struct recording *)state)->functions);
}

/* NULL without a kernel. */
static struct runtime_programs *programs_of(const struct attachment *attachment)
{
	struct source *const *kernel = attachment->recording->kernel;

	return kernel && *kernel ? source_runtime_programs(*kernel) : NULL;
}

static void *attach(void *state, const struct process_key *key, const struct runtime_file *file,
		    uint64_t bias)
{
	const struct python_interpreter *python = (const struct python_interpreter *)file;

	if (!python->layout)
		return NULL;
	struct attachment *attachment =
		NEW(struct attachment, state, *key, { bias + python->runtime, *python->layout },
		    bias + python->loop_start, bias + python->loop_end);

	if (programs_of(attachment))
		runtime_programs_add_process(programs_of(attachment), python_programs__elf_bytes,
					     key, &attachment->process,
					     sizeof(attachment->process));
	return attachment;
}

static void detach(void *opaque)
{
	struct attachment *attachment = opaque;

	if (programs_of(attachment))
		runtime_programs_remove_process(programs_of(attachment), &attachment->key);
	free(attachment);
}

static void handle(void *opaque, const struct event *event, size_t size_bytes)
{
	const struct attachment *attachment = opaque;

	if (python_functions_add(&attachment->recording->functions, &attachment->process.layout,
				 (const struct python_code_event *)event, size_bytes) &&
	    programs_of(attachment))
		runtime_programs_put(programs_of(attachment), python_programs__elf_bytes,
				     "sent_codes", &(uint32_t){ 0 },
				     &(struct python_sent_codes){ 0 });
}

static const char *mix_frames(void *opaque, struct profile *profile,
			      const struct stack_event *event, struct unwind_result native,
			      struct mixed_frame_vec *mixed)
{
	const struct attachment *attachment = opaque;
	struct python_stack stack = { NULL, 0, attachment->key.pid, attachment->loop_start,
				      attachment->loop_end };

	for (const struct block *block = NULL; (block = next_stack_block(event, block));)
		if (block->kind == BLOCK_RUNTIME && !stack.block_count++)
			stack.blocks = (const struct python_block *)block;
	return python_mix(&attachment->recording->functions, profile, &stack, native, mixed);
}

/* With "-X perf", each call goes through a stub named "py::FUNCTION:FILE". */
static bool describe(char *name, struct script_code *code)
{
	char *colon = text_starts_with(name, "py::") ? strchr(name + strlen("py::"), ':') : NULL;

	if (!colon || colon == name + strlen("py::"))
		return false;
	*colon = '\0';
	*code = (struct script_code){ { { name + strlen("py::"), colon[1] ? colon + 1 : NULL } },
				      1,
				      .is_stand_in = true };
	return true;
}

const struct runtime runtime_python = {
	.name = "Python",
	.color = "blue",
	.recognize = python_recognize,
	.programs = python_programs__elf_bytes,
	.create = create,
	.destroy = destroy,
	.close_chunk = close_chunk,
	.attach = attach,
	.detach = detach,
	.handle = handle,
	.mix = mix_frames,
	.describe = describe,
	.naming_advice =
		"A Python process shows native frames only: Python frames need CPython 3.11 "
		"to 3.13, in a 64-bit build that is not free-threaded.",
};
