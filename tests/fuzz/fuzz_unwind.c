/*
 * Tables, expressions and the walk. The input is a `struct head`, whose numbers become registers
 * and stack words, and then an ELF file.
 */
#include "fuzz.h"
#include "unwind/unwind.h"

enum {
	CODE_ADDRESS = 0x10000000,
	STACK_ADDRESS = 0x20000000,
	STACK_WORDS = 128,
};

struct head {
	uint16_t flags, pc, registers[REGISTER_LIMIT], stack[STACK_WORDS];
};

/* Random words would lead nowhere, so each number stands for a place in the code or the stack. */
static uint64_t expand(uint16_t number)
{
	return number & 0x8000 ? STACK_ADDRESS + 8 * (number % (2 * STACK_WORDS))
			       : CODE_ADDRESS + number;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct unwinder *unwinders[2];
	CLEANUP(object_unrefp) struct object *object = NULL;
	uint64_t stack[STACK_WORDS];
	struct registers registers;
	struct head head;

	if (size < sizeof(head))
		return 0;
	memcpy(&head, data, sizeof(head));
	error_destroy(object_from_memory((struct bytes){ data + sizeof(head), size - sizeof(head) },
					 "fuzzed", &object));
	if (!object)
		return 0;
	registers.pc = expand(head.pc);
	for (size_t i = 0; i < REGISTER_LIMIT; i++)
		registers.value[i] = expand(head.registers[i]);
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = expand(head.stack[i]);

	bool is_arm = object->elf_machine == arch_aarch64.elf_machine;
	const struct code_region regions[] = {
		{ CODE_ADDRESS, CODE_ADDRESS + 0x7000, CODE_ADDRESS, object },
		{ CODE_ADDRESS + 0x7000, CODE_ADDRESS + 0x8000, .is_generated = true },
	};
	const struct unwind_input input = {
		.registers = &registers,
		.segments = { { STACK_ADDRESS, { (const uint8_t *)stack, sizeof(stack) } } },
		.segment_count = 1,
		.regions = regions,
		.region_count = ARRAY_SIZE(regions),
		.is_32_bit = !object->is_64_bit,
		.in_system_call = head.flags & 1,
	};

	unwinders[is_arm] =
		unwinders[is_arm] ?: unwinder_create(is_arm ? &arch_aarch64 : &arch_x86_64, true);

	struct unwind_result result = unwinder_walk(unwinders[is_arm], &input);

	for (size_t i = 1; i < result.frame_count; i++)
		if (!result.frames[i].region)
			abort();
	unwinder_forget(unwinders[is_arm], object);
	return 0;
}
