/* The steps between a goroutine's stack and its thread's system stack. */
#include "unwind/step.h"

/* Goes back to where the thread left the goroutine's stack. Each saved place serves once. */
static bool return_to_goroutine(struct walk *walk)
{
	if (!walk->goroutine.saved_sp)
		return machine_fail(&walk->machine, UNWIND_UNKNOWN_STACK);
	*stack_pointer_of(walk) = walk->goroutine.saved_sp;
	walk->goroutine.saved_sp = 0;
	return note_jump(walk, *stack_pointer_of(walk));
}

static bool try_saved_caller(struct walk *walk, struct attempt *attempt)
{
	const struct arch *arch = walk->machine.arch;

	/* Between goroutines, the scheduler works for none of them. */
	if (walk->goroutine.system_sp && !walk->goroutine.saved_sp)
		return machine_fail(&walk->machine, UNWIND_ROOT);
	if (!return_to_goroutine(walk))
		return false;
	attempt->caller = walk->machine.registers;
	attempt->caller.pc = walk->goroutine.saved_pc;
	attempt->caller.known = 1U << arch->stack_pointer;
	if (arch->link_register != NO_REGISTER) {
		attempt->caller.value[arch->link_register] = walk->goroutine.saved_link;
		attempt->caller.known |= 1U << arch->link_register;
	}
	return check_caller(walk, attempt, SITE_RETURN);
}

/*
 * A call from C has a frame on each stack. The goroutine's lies just below where it last left that
 * stack, and the system stack's holds the place that was saved before it.
 */
static bool return_to_system_stack(struct walk *walk, const struct rule *rule)
{
	struct machine *machine = &walk->machine;
	uint64_t *sp = stack_pointer_of(walk);
	uint64_t slot_offset = machine->arch->link_register == NO_REGISTER ? 0 : 16;

	walk->goroutine.saved_sp = *sp + rule->cfa.offset;
	*sp = walk->goroutine.system_sp;
	return note_jump(walk, *sp) &&
	       machine_read(machine, *sp + slot_offset, sizeof(*sp), &walk->goroutine.system_sp);
}

/* On aarch64 it makes a call between saving its caller and leaving the stack, with no frame. */
static bool has_overwritten_link(const struct walk *walk)
{
	enum {
		REST_OF_SWITCH_BYTES = 32
	};
	const struct frame_registers *registers = &walk->machine.registers;
	const struct arch *arch = walk->machine.arch;

	return arch->link_register != NO_REGISTER &&
	       registers->value[arch->stack_pointer] == walk->goroutine.saved_sp &&
	       (walk->position.kind == SITE_RETURN ||
		registers->pc - registers->value[arch->link_register] < REST_OF_SWITCH_BYTES);
}

bool try_go_switch(struct walk *walk, struct rule *rule, struct attempt *attempt)
{
	struct goroutine *goroutine = &walk->goroutine;
	uint64_t sp = *stack_pointer_of(walk);
	bool on_goroutine = goroutine->stack_low <= sp && sp < goroutine->stack_high;

	switch (rule->stack_switch) {
	case RULE_SWITCH_KEEPS_FRAME:
		/* Called on the system stack, it stays there and jumps to its function. */
		if (!on_goroutine &&
		    (walk->position.kind == SITE_RETURN || sp == goroutine->system_sp) &&
		    !return_to_goroutine(walk))
			return false;
		break;
	case RULE_SWITCH_CALLS_C:
		if (!on_goroutine && try_second_opinion(walk, attempt))
			return true;
		if (!on_goroutine && !return_to_goroutine(walk))
			return false;
		break;
	case RULE_SWITCH_SAVES_CALLER:
		if (!on_goroutine || has_overwritten_link(walk))
			return try_saved_caller(walk, attempt);
		break;
	case RULE_SWITCH_CALLS_BACK:
		if (on_goroutine && !return_to_system_stack(walk, rule))
			return false;
		break;
	case RULE_SWITCH_STARTS_THREAD:
		return try_rule(walk, rule, attempt) || machine_fail(&walk->machine, UNWIND_ROOT);
	default:
		goroutine->saved_sp = 0;
	}
	return try_rule(walk, rule, attempt);
}
