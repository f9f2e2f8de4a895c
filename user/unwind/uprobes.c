#include "unwind/uprobes.h"

/* The true return address of the call that ends with this stack pointer, or 0. */
static uint64_t hidden_return(const struct machine *machine, uint64_t stack_pointer)
{
	struct reader reader = { .bytes = machine->input->hidden_returns };
	struct hidden_return hidden;

	if (machine->arch->link_register == NO_REGISTER)
		stack_pointer -= machine->arch->word_size;
	while (reader_left(&reader) >= sizeof(hidden)) {
		reader_copy(&reader, &hidden, sizeof(hidden));
		if (hidden.stack_pointer == stack_pointer)
			return hidden.return_address & ~machine->input->pointer_signature_mask;
	}
	return 0;
}

void uprobes_reveal_return(const struct machine *machine, struct frame_registers *caller)
{
	if (caller->pc && caller->pc == machine->input->return_trampoline)
		caller->pc = hidden_return(machine, caller->value[machine->arch->stack_pointer])
				     ?: caller->pc;
}

/*
 * The trampoline is a breakpoint or, on x86_64 since Linux 6.11, a system call between three pushes
 * and three pops. The call leaves the return address where the last pop, a ret, finds it.
 */
bool uprobes_leave_trampoline(struct machine *machine)
{
	enum {
		AFTER_SYSTEM_CALL = 13
	};
	static const uint8_t pushed_bytes[] = {
		[1] = 8, [2] = 16, [4] = 24, [11] = 24, [13] = 24, [15] = 16, [16] = 8
	};
	struct frame_registers *registers = &machine->registers;
	uint64_t *sp = &registers->value[machine->arch->stack_pointer];
	uint64_t offset = registers->pc - machine->input->return_trampoline;

	if (!machine->input->return_trampoline || offset >= ARRAY_SIZE(pushed_bytes))
		return false;

	uint64_t pc = hidden_return(machine, *sp),
		 caller_sp = *sp + (pc ? 0 : pushed_bytes[offset]);

	pc = pc ?: hidden_return(machine, caller_sp);
	if (!pc && offset >= AFTER_SYSTEM_CALL)
		machine_read(machine, caller_sp - 8, 8, &pc);
	if (!pc)
		return false;
	registers->pc = pc;
	*sp = caller_sp;
	return true;
}
