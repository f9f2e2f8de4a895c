/*
 * A layout, the slots of one frame, and a heap, as seeds_v8.py packs them. The heap is the rest of
 * the input, at HEAP_ADDRESS. The layout is from the process's file, so it is untrusted too.
 */
#include <sys/mman.h>

#include "base/text.h"
#include "fuzz.h"
#include "runtime/v8/stack.h"

enum {
	HEAP_ADDRESS = 1 << 20,
	STACK_ADDRESS = 1 << 30,
	STACK_WORDS = 7,
	FRAME_POINTER = STACK_ADDRESS - V8_FRAME_BYTECODE_OFFSET,
};

struct sample {
	struct stack_event event;
	struct block block;
	struct v8_sketch sketch;
};

static void check(const struct v8_shown *shown)
{
	const struct v8_function *function = shown->function;
	const char *file = function && function->script ? function->script->file : NULL;

	if (shown->tier > V8_NATIVE || shown->line > INT32_MAX ||
	    (!function && shown->tier >= V8_INTERPRETER && shown->tier <= V8_TURBOFAN) ||
	    (function && !text_is_utf8(function->name, strlen(function->name))) ||
	    (file && !text_is_utf8(file, strlen(file))))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader reader = { { data, size } };
	struct v8_file file = { 0 };
	struct sample sample = {
		{ .block_bytes = sizeof(struct block) + sizeof(struct v8_sketch),
		  .registers.value[X86_RBP] = FRAME_POINTER },
		{ FRAME_POINTER, sizeof(struct v8_sketch), BLOCK_RUNTIME },
	};

	reader_copy(&reader, &file.layout, sizeof(file.layout));
	reader_copy(&reader, &sample.sketch, sizeof(sample.sketch));
	struct code_region region = { .is_generated = true };
	struct unwind_frame frames[] = { { reader_u64(&reader), STACK_ADDRESS, &region },
					 { 0, STACK_ADDRESS + STACK_WORDS * sizeof(uint64_t) } };
	struct unwind_input input = { &sample.event.registers,
				      { { STACK_ADDRESS,
					  reader_take(&reader, STACK_WORDS * sizeof(uint64_t)) } },
				      1 };
	struct process_memory memory = { .task.proc = "/nonexistent",
					 .is_open = true,
					 .fd = memfd_create("heap", MFD_CLOEXEC) };
	struct v8_functions *functions = v8_functions_create();
	struct machine machine;

	/* A read past the end would pass for the end of the process. */
	if (pwrite(memory.fd, data + reader.offset, reader_left(&reader), HEAP_ADDRESS) < 0 ||
	    ftruncate(memory.fd, STACK_ADDRESS) < 0)
		abort();
	machine_init(&machine, &arch_x86_64, &input);
	/* The second time, what has been kept is checked again. */
	for (; memory.sample_ns < 2; memory.now_ns = ++memory.sample_ns) {
		CLEANUP(vec_free)
		struct v8_shown_vec stack =
			v8_read_stack(&file, functions,
				      &(struct runtime_reading){ &sample.event, &machine, &memory },
				      (struct unwind_result){ frames, ARRAY_SIZE(frames) });

		vec_for_each(shown, &stack)
			check(shown);
	}
	v8_functions_unref(functions);
	process_memory_deinit(&memory);
	return 0;
}
