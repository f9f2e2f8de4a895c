/* Finding the rarely run parts of the interpreter's loop, by following its branches. */
#include "analysis/instruction.h"
#include "runtime/interpreter/interpreter.h"
#include "unwind/function_bounds.h"

enum {
	LOOP_LIMIT_BYTES = 1 << 20
};

static void add_part(struct interpreter_file *file, struct function_bounds *bounds, uint64_t target)
{
	struct relative_range part;
	size_t count = 0;

	for (; count < INTERPRETER_LOOP_LIMIT && file->loops[count].end; count++)
		if (file->loops[count].start <= target && target < file->loops[count].end)
			return;
	/* A branch to the start of a function may be a call. */
	if (count < INTERPRETER_LOOP_LIMIT &&
	    function_bounds_find(bounds, target, &part.start, &part.end) && target != part.start)
		file->loops[count] = part;
}

void interpreter_add_split_parts(struct interpreter_file *file, const struct object *object)
{
	const struct arch *arch = object->elf_machine == EM_AARCH64 ? &arch_aarch64 : &arch_x86_64;
	CLEANUP(function_bounds_destroyp)
	struct function_bounds *bounds = function_bounds_create(object);

	for (size_t i = 0; i < INTERPRETER_LOOP_LIMIT && file->loops[i].end; i++) {
		struct relative_range loop = file->loops[i];
		struct bytes code = object_bytes_at(object, loop.start);
		struct instruction instruction;

		for (size_t at = 0;
		     at < loop.end - loop.start && at < code.size && at < LOOP_LIMIT_BYTES;
		     at += instruction.size_bytes) {
			instruction_decode(arch->instructions, code.data + at, code.size - at,
					   loop.start + at, &instruction);
			if ((instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP) &&
			    instruction.target_operand == OPERAND_NONE)
				add_part(file, bounds, instruction.target);
		}
	}
}
