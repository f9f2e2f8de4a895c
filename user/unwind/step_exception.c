/* The last moments of an exception's flight, in which GCC's unwinder rewrites the stack. */
#include "unwind/step.h"

enum {
	UNWINDER_FRAME_LIMIT_BYTES = 4096
};

/* Only a function that ends by __builtin_eh_return saves the registers of a result. */
static bool delivers_exceptions(const struct arch *arch, const struct rule *rule)
{
	return arch == &arch_x86_64 && rule->cfa.base == X86_RBP &&
	       rule_value_is_saved(&rule->registers[X86_RAX]) &&
	       rule_value_is_saved(&rule->registers[X86_RDX]);
}

/*
 * The function overwrites its saved registers and return address with those of the frame that
 * catches, and moves the stack pointer only later. It holds two contexts, each with the place of a
 * return address, a gap, the stack pointer above that place, and a pc. Its own shows whether the
 * address has been overwritten, and the other has the new one, with its stack pointer. Both must
 * agree, since either may be half made or left from an earlier exception.
 */
void follow_exception(struct walk *walk, const struct rule *rule, struct frame_registers *caller)
{
	struct machine *machine = &walk->machine;
	uint64_t cfa = caller->value[X86_RSP], at = *stack_pointer_of(walk), catcher_sp = 0;
	bool is_innermost = machine->registers.pc == machine->input->registers->pc;
	bool is_overwritten = false;

	if (!delivers_exceptions(machine->arch, rule) || cfa - at > UNWINDER_FRAME_LIMIT_BYTES)
		return;
	for (uint64_t place, sp, pc, saved; at + 32 < cfa; at += 8) {
		if (!machine_read(machine, at, 8, &place) ||
		    !machine_read(machine, at + 16, 8, &sp) ||
		    !machine_read(machine, at + 24, 8, &pc) || sp != place + 8)
			continue;
		is_overwritten |= sp == cfa && pc != caller->pc;
		if (sp <= cfa || !machine_read(machine, place, 8, &saved))
			continue;
		/* The catcher's return address is copied first; last, its landing pad replaces it.
		 */
		if (pc == caller->pc || saved == caller->pc || (is_innermost && saved == pc))
			catcher_sp = sp;
	}
	if (is_overwritten && catcher_sp)
		caller->value[X86_RSP] = catcher_sp;
}

bool try_landing_pad(struct walk *walk, struct attempt *attempt)
{
	const struct arch *arch = walk->machine.arch;

	return attempt->position.site.flags & SITE_MAY_CATCH &&
	       arch->link_register == NO_REGISTER &&
	       attempt->caller.value[arch->stack_pointer] >= *stack_pointer_of(walk) &&
	       locate(walk, attempt->caller.pc, SITE_INTERRUPTED, &attempt->position);
}
