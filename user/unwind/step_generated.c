/*
 * The ways out of generated code. Most of it keeps a frame pointer, which costs nothing to follow,
 * so its instructions are analysed only where there is a sign that the register is not its own.
 */
#include "analysis/frameless.h"
#include "unwind/generated_site.h"
#include "unwind/shared_frame.h"
#include "unwind/step.h"

static bool is_generated(const struct position *position)
{
	return position->site.form == SITE_GENERATED;
}

static bool try_compilers_rule(struct walk *walk, struct attempt *attempt)
{
	const struct machine *machine = &walk->machine;
	const struct unwind_input *input = machine->input;
	uint64_t address = machine->registers.pc - (walk->position.kind == SITE_RETURN);
	struct bytes code =
		address == input->registers->pc ? input->next_code : (struct bytes){ 0 };
	struct rule rule;

	return is_generated(&walk->position) && input->find_generated_rule &&
	       input->find_generated_rule(input->context, address, code, &rule) &&
	       try_rule(walk, &rule, attempt);
}

/* The return address is in the link register, or else `offset` bytes above the stack pointer. */
static bool try_return(struct walk *walk, int64_t offset, struct attempt *attempt)
{
	struct machine *machine = &walk->machine;
	const struct arch *arch = machine->arch;
	struct frame_registers *caller = &attempt->caller;

	attempt->is_continuation = false;
	*caller = machine->registers;
	caller->known = 1U << arch->frame_pointer;
	if (arch->link_register != NO_REGISTER) {
		caller->pc = caller->value[arch->link_register];
	} else {
		uint64_t slot = *stack_pointer_of(walk) + offset;

		if (!machine_read(machine, slot, arch->word_size, &caller->pc))
			return false;
		caller->value[arch->stack_pointer] = slot + arch->word_size;
		caller->known |= 1U << arch->stack_pointer;
	}
	return check_caller(walk, attempt, SITE_RETURN) &&
	       (is_generated(&walk->position) || is_generated(&attempt->position));
}

/* Generated code, or a stub that it called, interrupted before it had a frame or after. */
static bool try_frameless(struct walk *walk, struct attempt *attempt)
{
	const struct machine *machine = &walk->machine;
	const struct arch *arch = machine->arch;
	const uint64_t *values = machine->registers.value;
	struct bytes code = machine->input->next_code;
	struct frameless found;

	if (machine->registers.pc != machine->input->registers->pc || !arch->instructions ||
	    !analysis_is_frameless(arch->instructions, code.data, code.size,
				   values[arch->frame_pointer] == values[arch->stack_pointer],
				   &found) ||
	    !try_return(walk, found.return_offset, attempt))
		return false;
	return !found.has_saved_frame_pointer ||
	       machine_read(&walk->machine,
			    values[arch->stack_pointer] + found.return_offset - arch->word_size,
			    arch->word_size, &attempt->caller.value[arch->frame_pointer]);
}

/*
 * A stub that only jumps on shows no sign of having no frame. Its caller does: the frame pointer is
 * at that caller's record, just as far above the return address as the caller's code says.
 */
static bool try_stub(struct walk *walk, struct attempt *attempt)
{
	const struct arch *arch = walk->machine.arch;
	const struct frame_registers *caller = &attempt->caller;

	if (arch->link_register != NO_REGISTER || !try_return(walk, 0, attempt) ||
	    !is_generated(&attempt->position))
		return false;

	struct site site =
		generated_site(walk->unwinder, walk->machine.input, caller->pc, SITE_RETURN);

	site.flags |= SITE_IS_PRESUMED;
	return site.form == SITE_COMPACT && site.cfa_base == arch->stack_pointer &&
	       site_holds(&site, caller->value[arch->stack_pointer],
			  caller->value[arch->frame_pointer]);
}

static bool follow_record(struct walk *walk, struct attempt *attempt, enum site_kind kind)
{
	struct machine *machine = &walk->machine;
	const struct arch *arch = machine->arch;
	struct frame_registers *caller = &attempt->caller;
	uint64_t record, size = arch->word_size;

	attempt->is_continuation = false;
	if (walk->position.site.form == SITE_UNREADABLE ||
	    !machine_register(machine, arch->frame_pointer, &record) || record % size ||
	    record < *stack_pointer_of(walk) ||
	    !machine_read(machine, record, size, &caller->value[arch->frame_pointer]) ||
	    !machine_read(machine, record + size, size, &caller->pc))
		return false;
	caller->value[arch->stack_pointer] = record + 2 * size;
	if (!check_caller(walk, attempt, kind))
		return false;
	caller->known = 1U << arch->frame_pointer;
	if (arch->link_register == NO_REGISTER)
		caller->known |= 1U << arch->stack_pointer;
	attempt->position.is_past_record = is_generated(&walk->position);
	return true;
}

/*
 * Code that keeps no frame pointer may leave an outer frame's in the register, and following that
 * would skip frames. So the chain is followed only from generated code, into it, or from code that
 * has been seen to set the register.
 */
static bool try_frame_pointer(struct walk *walk, struct attempt *attempt)
{
	return follow_record(walk, attempt, SITE_RETURN) &&
	       (is_generated(&walk->position) || is_generated(&attempt->position) ||
		walk->position.site.flags & SITE_HAS_FRAME_RECORD);
}

/* A runtime that rebuilds frames plants return addresses in its own code that follow no call. */
bool try_runtimes_chain(struct walk *walk, struct attempt *attempt)
{
	const struct unwind_input *input = walk->machine.input;
	enum unwind_stop failure = walk->machine.failure;

	if (failure == UNWIND_ROOT || !input->keeps_chain ||
	    !input->keeps_chain(input->context, walk->position.region, walk->machine.registers.pc))
		return false;
	return follow_record(walk, attempt, SITE_RETURN) ||
	       (follow_record(walk, attempt, SITE_INTERRUPTED) &&
		input->keeps_chain(input->context, attempt->position.region, attempt->caller.pc)) ||
	       machine_fail(&walk->machine, failure);
}

static bool try_analysis(struct walk *walk, struct attempt *attempt)
{
	const struct position *position = &walk->position;

	if (!is_generated(position) || position->is_past_record)
		return false;
	struct site site = generated_site(walk->unwinder, walk->machine.input,
					  walk->machine.registers.pc, position->kind);

	if (!try_site(walk, site, attempt))
		return try_shared_frame(walk, attempt);
	shared_frame_note(walk, site, attempt);
	return true;
}

/* On aarch64 the borrower moves the stack pointer, but the frame pointer is still the lender's. */
static bool try_lent_frame(struct walk *walk, struct attempt *attempt)
{
	uint64_t address = walk->machine.input->lent_frame;
	const struct code_region *lender = address && walk->position.region->is_shared
						   ? find_region(walk->machine.input, NULL, address)
						   : NULL;

	if (lender && walk->machine.arch->link_register != NO_REGISTER)
		return try_frame_pointer(walk, attempt);
	return lender &&
	       try_site(walk, find_site(walk, lender, address, SITE_INTERRUPTED), attempt);
}

bool try_without_table(struct walk *walk, struct attempt *attempt)
{
	if (try_lent_frame(walk, attempt) || try_compilers_rule(walk, attempt) ||
	    (walk->position.kind == SITE_INTERRUPTED &&
	     (try_frameless(walk, attempt) || try_stub(walk, attempt))))
		return true;
	/* A record that leads to compiled code may be one that compiled code made. */
	if (try_frame_pointer(walk, attempt) && !(attempt->position.site.flags & SITE_HAS_TABLE))
		return true;
	return try_analysis(walk, attempt) || try_frame_pointer(walk, attempt);
}
