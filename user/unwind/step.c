/* Every way out of a frame, tried in turn from the most trustworthy, and the checks on each. */
#include "unwind/step.h"
#include "unwind/uprobes.h"

enum {
	CONTINUATION_LIMIT = 16
};

/* A frame of no size uses up the register that held its return address, so it cannot repeat. */
static bool uses_up_register(const struct rule *rule)
{
	const struct rule_value *value = &rule->return_address;

	return value->kind == RULE_VALUE && value->base < REGISTER_LIMIT &&
	       rule->registers[value->base].kind == RULE_SAME && !rule->is_signal_frame;
}

bool note_jump(struct walk *walk, uint64_t to)
{
	for (size_t i = 0; i < walk->jump_count; i++)
		if (walk->jumps[i] == to)
			return machine_fail(&walk->machine, UNWIND_NO_PROGRESS);
	if (walk->jump_count == JUMP_LIMIT)
		return machine_fail(&walk->machine, UNWIND_NO_PROGRESS);
	walk->jumps[walk->jump_count++] = to;
	return true;
}

/* Within a stack, frames only rise. Between stacks they may go anywhere, but not in a circle. */
static bool check_progress(struct walk *walk, const struct rule *rule, uint64_t to)
{
	struct machine *machine = &walk->machine;
	uint64_t from = *stack_pointer_of(walk);

	if (to > from || (to == from && (rule->is_continuation || uses_up_register(rule))))
		return true;
	if (!rule->is_signal_frame &&
	    machine_segment(machine, to, 0) == machine_segment(machine, from, 0))
		return machine_fail(machine, UNWIND_NO_PROGRESS);
	return note_jump(walk, to);
}

bool check_caller(struct walk *walk, struct attempt *attempt, enum site_kind kind)
{
	attempt->has_pc = true;
	attempt->caller.pc &= ~walk->machine.input->pointer_signature_mask;
	uprobes_reveal_return(&walk->machine, &attempt->caller);
	if (!locate(walk, attempt->caller.pc, kind, &attempt->position))
		return false;
	return kind != SITE_RETURN || attempt->position.site.flags & SITE_IS_RETURN_TARGET ||
	       machine_fail(&walk->machine, UNWIND_BAD_RETURN_ADDRESS);
}

/*
 * A frame record on aarch64 does not say where its frame ends, so after one the stack pointer is
 * unknown. A frame with a record of its own can be found from the frame pointer instead.
 */
static void rebase_on_frame_pointer(const struct arch *arch, struct rule *rule)
{
	const struct rule_value *saved = &rule->registers[arch->frame_pointer];

	if (rule->cfa.kind == RULE_VALUE && rule->cfa.base == arch->stack_pointer &&
	    saved->kind == RULE_LOAD && saved->base == RULE_BASE_CFA && saved->offset > INT32_MIN &&
	    rule->return_address.offset == (int64_t)saved->offset + arch->word_size)
		rule->cfa = rule_value_sum(arch->frame_pointer, -saved->offset);
}

static bool find_rule(struct walk *walk, const struct site *site, struct rule *rule)
{
	struct machine *machine = &walk->machine;
	uint64_t fp = 0;

	if (site->form != SITE_COMPACT && site->form != SITE_FULL)
		return machine_fail(machine, site->form == SITE_DAMAGED ? UNWIND_BAD_TABLE
					     : site->form == SITE_UNREADABLE
						     ? UNWIND_UNREADABLE_FILE
						     : UNWIND_NO_RULE);
	machine_register(machine, machine->arch->frame_pointer, &fp);
	if (!site_holds(site, *stack_pointer_of(walk), fp))
		return machine_fail(machine, UNWIND_NO_RULE);
	if (!site_cache_rule(walk->unwinder->cache, machine->arch, site, rule,
			     walk->unwinder->expressions)) {
		unwinder_put_off(walk->unwinder);
		return false;
	}
	return true;
}

bool try_rule(struct walk *walk, struct rule *rule, struct attempt *attempt)
{
	bool is_return = !rule->is_signal_frame && !rule->is_continuation;

	if (!(walk->machine.registers.known >> walk->machine.arch->stack_pointer & 1))
		rebase_on_frame_pointer(walk->machine.arch, rule);
	attempt->is_continuation = rule->is_continuation;
	if (!machine_apply(&walk->machine, rule, &attempt->caller))
		return false;
	follow_exception(walk, rule, &attempt->caller);
	if (!check_caller(walk, attempt, is_return ? SITE_RETURN : SITE_INTERRUPTED))
		return false;
	/* The target of a jump is of use only if it has a rule of its own. */
	if (rule->is_continuation && attempt->position.site.form < SITE_ROOT)
		return machine_fail(&walk->machine, UNWIND_NO_RULE);
	return check_progress(walk, rule, attempt->caller.value[walk->machine.arch->stack_pointer]);
}

bool try_site(struct walk *walk, struct site site, struct attempt *attempt)
{
	struct rule rule;

	return find_rule(walk, &site, &rule) && try_rule(walk, &rule, attempt);
}

bool try_second_opinion(struct walk *walk, struct attempt *attempt)
{
	return try_site(walk,
			find_site(walk, walk->position.region, walk->machine.registers.pc,
				  walk->position.kind | SITE_SECOND_OPINION),
			attempt);
}

/* Whether the frame, which has no caller to be found, is where the process began. */
static bool is_process_root(struct walk *walk, const struct attempt *failed)
{
	enum {
		CODE_REACH_BYTES = 256,
		STACK_REACH_BYTES = 64
	};
	const struct machine *machine = &walk->machine;
	const struct code_region *region = walk->position.region;
	uint64_t initial = machine->input->initial_stack_pointer;

	if (failed->has_pc && failed->caller.value[machine->arch->stack_pointer] - initial <=
				      machine->arch->word_size)
		return true;
	return region->object && region->object->entry_relative_address &&
	       machine->registers.pc - region->bias - region->object->entry_relative_address <
		       CODE_REACH_BYTES &&
	       *stack_pointer_of(walk) + STACK_REACH_BYTES - initial <= 2 * STACK_REACH_BYTES;
}

/*
 * Whoever makes a fiber plants its first return address: 0, or that of code which ends the fiber,
 * as makecontext() does. Only a table is trusted to have read one.
 */
static bool leave_fiber(struct walk *walk, struct attempt *attempt, enum unwind_stop failure)
{
	if (attempt->has_pc && !attempt->caller.pc)
		return machine_fail(&walk->machine, UNWIND_ROOT);
	if (failure != UNWIND_BAD_RETURN_ADDRESS || !(attempt->position.site.flags & SITE_IS_ENTRY))
		return machine_fail(&walk->machine, failure);
	attempt->position.kind = SITE_INTERRUPTED;
	attempt->position.site = (struct site){ .form = SITE_ROOT };
	return true;
}

static bool take_runtimes_step(struct walk *walk, struct attempt *attempt, enum generated_step step)
{
	uint64_t from = *stack_pointer_of(walk);
	uint64_t to = attempt->caller.value[walk->machine.arch->stack_pointer];

	if (step == GENERATED_FAILED ||
	    !check_caller(walk, attempt, step == GENERATED_CALLED ? SITE_RETURN : SITE_INTERRUPTED))
		return false;
	return to > from || note_jump(walk, to);
}

static bool find_way_out(struct walk *walk, struct attempt *attempt)
{
	struct machine *machine = &walk->machine;
	struct attempt first;
	struct rule rule;

	attempt->has_pc = attempt->is_continuation = false;
	if (walk->position.site.form == SITE_ROOT)
		return machine_fail(machine, UNWIND_ROOT);
	if (walk->position.site.form == SITE_GENERATED && machine->input->step_generated) {
		enum generated_step step = machine->input->step_generated(
			machine->input->context, machine, walk->position.kind == SITE_RETURN,
			&attempt->caller);

		if (step != GENERATED_UNKNOWN)
			return take_runtimes_step(walk, attempt, step);
	}
	if (find_rule(walk, &walk->position.site, &rule)) {
		if (rule.stack_switch)
			return try_go_switch(walk, &rule, attempt);
		if (try_rule(walk, &rule, attempt))
			return true;
	}
	enum unwind_stop failure = machine->failure;

	if (is_process_root(walk, attempt))
		return machine_fail(machine, UNWIND_ROOT);
	if (walk->position.site.flags & SITE_IS_PRESUMED && try_second_opinion(walk, attempt))
		return true;
	/* Analysis that leads to no caller has misread the code, as it does Haskell's jumps. */
	if (!(walk->position.site.flags & SITE_HAS_TABLE))
		return try_without_table(walk, attempt) ||
		       machine_fail(machine, failure == UNWIND_UNMAPPED_CODE ||
							     failure == UNWIND_BAD_RETURN_ADDRESS
						     ? UNWIND_NO_RULE
						     : failure);

	if (failure == UNWIND_BAD_RETURN_ADDRESS && try_landing_pad(walk, attempt))
		return true;

	/* Hand-written tables are sometimes wrong. */
	first = *attempt;
	attempt->has_pc = false;
	if (try_second_opinion(walk, attempt))
		return true;
	/* On the main stack, a zero that only the table finds is the table's mistake. */
	if (first.has_pc && !first.caller.pc && (!attempt->has_pc || attempt->caller.pc) &&
	    machine_segment(machine, *stack_pointer_of(walk), 0) ==
		    machine_segment(machine, machine->input->initial_stack_pointer, 0))
		return machine_fail(machine, UNWIND_BAD_RETURN_ADDRESS);
	*attempt = first;
	return leave_fiber(walk, attempt, failure);
}

/* Few registers are known in most frames, and copying them all would be most of a step's cost. */
static void take_registers(struct machine *machine, const struct frame_registers *caller)
{
	uint32_t numbers = caller->known | 1U << machine->arch->stack_pointer;

	machine->registers.pc = caller->pc;
	machine->registers.known = caller->known;
	for (; numbers; numbers &= numbers - 1)
		machine->registers.value[__builtin_ctz(numbers)] =
			caller->value[__builtin_ctz(numbers)];
}

bool step_carefully(struct walk *walk)
{
	struct attempt attempt;

	for (int i = 0; i < CONTINUATION_LIMIT; i++) {
		if (!find_way_out(walk, &attempt) && !try_runtimes_chain(walk, &attempt))
			return false;
		take_registers(&walk->machine, &attempt.caller);
		walk->position = attempt.position;
		if (!attempt.is_continuation)
			return true;
	}
	return machine_fail(&walk->machine, UNWIND_NO_PROGRESS);
}
