/*
 * The input is a JVM's whole memory, from address 0: its exported variables, a pc, a stack pointer
 * and a frame pointer, and whatever they lead to. It is also the stack's copy.
 */
#include <sys/mman.h>

#include "fuzz.h"
#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/step.h"

enum {
	STEP_LIMIT = 16
};

static void walk(struct jvm *jvm, const struct arch *arch, struct bytes image)
{
	struct registers registers = { jvm_field(image, 8ULL * EXPORT_COUNT, 8) };
	struct unwind_input input = { &registers, { { 0, image } }, 1 };
	struct machine machine;

	registers.value[arch->stack_pointer] = jvm_field(image, 8ULL * EXPORT_COUNT + 8, 8);
	registers.value[arch->frame_pointer] = jvm_field(image, 8ULL * EXPORT_COUNT + 16, 8);
	machine_init(&machine, arch, &input);
	for (int i = 0; i < STEP_LIMIT; i++) {
		struct frame_registers caller = machine.registers;
		enum generated_step step = jvm_step(jvm, &machine, i > 0, &caller);

		if (step == GENERATED_UNKNOWN || step == GENERATED_FAILED)
			break;
		machine.registers = caller;
	}
	vec_for_each(place, &jvm->walked_places)
		if (!*(*place)->frame.function.name || (*place)->frame.line > UINT16_MAX)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct process_memory memory = { .is_open = true, .fd = memfd_create("jvm", 0) };
	struct jvm jvm = { .memory = &memory };
	uint64_t exports[EXPORT_COUNT];

	/* To the reader, the end of the file would mean that the process has ended. */
	if (write(memory.fd, data, size) != (ssize_t)size || ftruncate(memory.fd, INT64_MAX))
		abort();
	AUTO_CLOSE int fd = dup(memory.fd);

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		exports[i] = 8 * i;
	memory.task.proc = "/nonexistent";
	bool is_ready = jvm_get_ready(&jvm, exports) == JVM_READY;

	/* The second walk finds what the first cached, and the third starts afresh. */
	for (int64_t i = 1; is_ready && i <= 3; i++) {
		process_memory_deinit(&memory);
		memory = (struct process_memory){ memory.task, .sample_ns = 2 * i,
						  .now_ns = 2 * i + 1, .is_open = true,
						  .fd = dup(fd) };
		methods_notice_unloading(&jvm);
		walk(&jvm, i < 3 ? &arch_x86_64 : &arch_aarch64, (struct bytes){ data, size });
		jvm_end_walk(&jvm, i == 1 ? SIZE_MAX : 0);
	}
	jvm_deinit(&jvm);
	process_memory_deinit(&memory);
	return 0;
}
