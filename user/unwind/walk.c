#include "unwind/unwind.h"

#include "unwind/machine.h"
#include "unwind/site_cache.h"

enum {
	FRAME_LIMIT = 1 << 16,
	SWITCH_LIMIT = 32,
	CONTINUATION_LIMIT = 16,
	WORD_SIZE = 8,
};

/* Where a frame saved its caller's registers. They are only read if a later rule needs them. */
struct deferred_restore {
	uint64_t return_slot_address;
	int8_t slots[SITE_SLOT_COUNT];
};

struct unwinder {
	const struct arch *arch;
	struct site_cache cache;
	struct unwind_frame frames[FRAME_LIMIT];
	struct deferred_restore deferred[FRAME_LIMIT];
};

/* The code at which a frame stands. */
struct position {
	const struct code_region *region;
	enum site_kind kind;
	struct site site;
};

struct walk {
	struct unwinder *unwinder;
	struct machine machine;
	struct position position;
	const struct stack_segment *segment; /* the one last read */
	size_t deferred_count;
	/* The stack pointers that jumps between stacks led to. One that recurs is a cycle. */
	uint64_t switches[SWITCH_LIMIT];
	size_t switch_count;
	size_t continuation_count;
};

const char *unwind_stop_text(enum unwind_stop stop)
{
	static const char *const texts[UNWIND_STOP_COUNT] = {
		[UNWIND_ROOT] = "complete",
		[UNWIND_NO_RULE] = "no unwind information",
		[UNWIND_BAD_TABLE] = "damaged unwind table",
		[UNWIND_UNREADABLE_FILE] = "unreadable file",
		[UNWIND_UNMAPPED_CODE] = "address outside any code",
		[UNWIND_STACK_CUT] = "stack not copied this far",
		[UNWIND_ABSENT_PAGE] = "stack page not in memory",
		[UNWIND_LOST_REGISTER] = "register not recoverable",
		[UNWIND_BAD_RETURN_ADDRESS] = "return address follows no call",
		[UNWIND_NO_PROGRESS] = "stack does not advance",
		[UNWIND_TOO_DEEP] = "too many frames",
		[UNWIND_NOT_CAPTURED] = "stack not captured",
	};

	return texts[stop];
}

static inline const struct code_region *find_region(const struct walk *walk, uint64_t address)
{
	const struct unwind_input *input = walk->machine.input;
	const struct code_region *region = walk->position.region;

	if (region && address - region->start < region->end - region->start)
		return region;
	size_t index = PARTITION_POINT(i, input->region_count, input->regions[i].end <= address);

	return index < input->region_count && input->regions[index].start <= address
		       ? &input->regions[index]
		       : NULL;
}

static inline const struct site *find_site(struct walk *walk, const struct code_region *region,
					   uint64_t pc, unsigned int kind)
{
	/* Without the bytes, no return address can be faulted. */
	static const struct site generated = { .form = SITE_GENERATED,
					       .flags = SITE_IS_RETURN_TARGET };
	static const struct site unreadable = { .form = SITE_UNREADABLE,
						.flags = SITE_IS_RETURN_TARGET };
	const struct arch *arch = walk->machine.arch;

	if (!region->object || region->object->elf_machine != arch->elf_machine)
		return region->is_generated ? &generated : &unreadable;
	return site_cache_get(&walk->unwinder->cache, arch, region->object, pc - region->bias,
			      kind);
}

static inline bool locate(struct walk *walk, uint64_t pc, enum site_kind kind,
			  struct position *position)
{
	position->region = find_region(walk, pc - (kind == SITE_RETURN));
	if (!position->region)
		return machine_fail(&walk->machine, UNWIND_UNMAPPED_CODE);
	position->kind = kind;
	position->site = *find_site(walk, position->region, pc, kind);
	return true;
}

static inline bool read_word(struct walk *walk, uint64_t address, uint64_t *value)
{
	const struct stack_segment *segment = walk->segment;

	if (!segment || !segment_holds(segment, address, WORD_SIZE))
		segment = walk->segment = machine_segment(&walk->machine, address, WORD_SIZE);
	if (segment)
		memcpy(value, segment->bytes.data + (address - segment->runtime_address),
		       WORD_SIZE);
	return segment;
}

static inline void restore(struct walk *walk, uint8_t number, uint64_t return_slot_address,
			   int8_t slot)
{
	struct frame_registers *registers = &walk->machine.registers;

	if (slot == SLOT_SAME)
		return;
	if (slot != SLOT_LOST &&
	    read_word(walk, return_slot_address + slot * WORD_SIZE, &registers->value[number]))
		registers->known |= 1U << number;
	else
		registers->known &= ~(1U << number);
}

static void restore_deferred(struct walk *walk)
{
	uint32_t numbers = site_slot_registers(walk->machine.arch);

	for (size_t slot = 1; numbers; numbers &= numbers - 1, slot++) {
		size_t left = walk->deferred_count;

		while (left && walk->unwinder->deferred[left - 1].slots[slot] == SLOT_SAME)
			left--;
		if (left) {
			const struct deferred_restore *last = &walk->unwinder->deferred[left - 1];

			restore(walk, __builtin_ctz(numbers), last->return_slot_address,
				last->slots[slot]);
		}
	}
	walk->deferred_count = 0;
}

/* The usual step: a compact rule that works. It changes nothing if anything is amiss. */
static inline bool step_quickly(struct walk *walk)
{
	const struct arch *arch = walk->machine.arch;
	struct frame_registers *registers = &walk->machine.registers;
	const struct site site = walk->position.site;
	uint64_t stack_pointer = registers->value[arch->stack_pointer];
	uint64_t cfa = registers->value[site.cfa_base] + site.cfa_offset;
	uint64_t return_slot_address = cfa + site.return_offset, pc;

	if (!(registers->known >> site.cfa_base & 1))
		return false;
	if (site.flags & SITE_RETURNS_BY_LINK) {
		if (walk->position.kind == SITE_RETURN || cfa < stack_pointer ||
		    !(registers->known >> arch->link_register & 1))
			return false;
		pc = registers->value[arch->link_register];
	} else if (cfa <= stack_pointer || !read_word(walk, return_slot_address, &pc)) {
		return false;
	}
	pc &= ~walk->machine.input->pointer_signature_mask;

	const struct code_region *region = find_region(walk, pc - 1);
	const struct site *next = region ? find_site(walk, region, pc, SITE_RETURN) : NULL;

	if (!next || !(next->flags & SITE_IS_RETURN_TARGET))
		return false;
	struct deferred_restore *deferred = &walk->unwinder->deferred[walk->deferred_count++];

	deferred->return_slot_address = return_slot_address;
	memcpy(deferred->slots, site.slots, sizeof(site.slots));
	restore(walk, arch->frame_pointer, return_slot_address, site.slots[0]);
	registers->pc = pc;
	registers->value[arch->stack_pointer] = cfa;
	registers->known |= 1U << arch->stack_pointer;
	walk->position = (struct position){ region, SITE_RETURN, *next };
	return true;
}

/* Within a stack, frames only rise. Between stacks they may go anywhere, but not in a circle. */
static bool check_progress(struct walk *walk, const struct rule *rule, uint64_t to)
{
	struct machine *machine = &walk->machine;
	uint64_t from = machine->registers.value[machine->arch->stack_pointer];

	if (to > from ||
	    (to == from && rule->return_address.kind == RULE_VALUE &&
	     rule->registers[rule->return_address.base % REGISTER_LIMIT].kind == RULE_SAME &&
	     !rule->is_signal_frame))
		return true;
	if (walk->switch_count == SWITCH_LIMIT ||
	    (!rule->is_signal_frame &&
	     machine_segment(machine, to, 0) == machine_segment(machine, from, 0)))
		return machine_fail(machine, UNWIND_NO_PROGRESS);
	for (size_t i = 0; i < walk->switch_count; i++)
		if (walk->switches[i] == to)
			return machine_fail(machine, UNWIND_NO_PROGRESS);
	walk->switches[walk->switch_count++] = to;
	return true;
}

/* One way out of a frame. */
struct attempt {
	struct frame_registers caller;
	struct position position;
	bool has_pc;
	bool is_continuation; /* it leads to a later pc of the same frame */
};

static bool check_caller(struct walk *walk, struct attempt *attempt, enum site_kind kind)
{
	attempt->has_pc = true;
	attempt->caller.pc &= ~walk->machine.input->pointer_signature_mask;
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
	    rule->return_address.offset == (int64_t)saved->offset + WORD_SIZE)
		rule->cfa = rule_value_sum(arch->frame_pointer, -saved->offset);
}

/* The target of a jump is of use only if it has a rule of its own. */
static bool try_continuation(struct walk *walk, const struct rule *rule, struct attempt *attempt)
{
	attempt->is_continuation = true;
	if (!machine_apply(&walk->machine, rule, &attempt->caller) ||
	    !locate(walk, attempt->caller.pc, SITE_INTERRUPTED, &attempt->position))
		return false;

	enum site_form form = attempt->position.site.form;

	return form == SITE_COMPACT || form == SITE_FULL ||
	       machine_fail(&walk->machine, UNWIND_NO_RULE);
}

static bool try_rule(struct walk *walk, const struct site *site, struct attempt *attempt)
{
	struct machine *machine = &walk->machine;
	const struct arch *arch = machine->arch;
	struct rule rule;

	attempt->has_pc = false;
	if (site->form != SITE_COMPACT && site->form != SITE_FULL)
		return machine_fail(machine, site->form == SITE_DAMAGED ? UNWIND_BAD_TABLE
					     : site->form == SITE_UNREADABLE
						     ? UNWIND_UNREADABLE_FILE
						     : UNWIND_NO_RULE);
	restore_deferred(walk);
	/* The link register is a frame's own only if the frame was interrupted. */
	if (walk->position.kind == SITE_RETURN && arch->link_register != NO_REGISTER)
		machine->registers.known &= ~(1U << arch->link_register);
	site_cache_rule(&walk->unwinder->cache, arch, site, &rule);
	if (rule.is_continuation)
		return try_continuation(walk, &rule, attempt);
	if (!(machine->registers.known >> arch->stack_pointer & 1))
		rebase_on_frame_pointer(arch, &rule);
	return machine_apply(machine, &rule, &attempt->caller) &&
	       check_caller(walk, attempt, rule.is_signal_frame ? SITE_INTERRUPTED : SITE_RETURN) &&
	       check_progress(walk, &rule, attempt->caller.value[arch->stack_pointer]);
}

/*
 * Code that keeps no frame pointer may leave an outer frame's in the register, and following that
 * would skip frames. So the chain is followed only from generated code, into it, or from code that
 * has been seen to set the register.
 */
static bool try_frame_pointer(struct walk *walk, struct attempt *attempt)
{
	struct machine *machine = &walk->machine;
	const struct arch *arch = machine->arch;
	const struct site *site = &walk->position.site;
	struct frame_registers *caller = &attempt->caller;
	uint64_t record, size = arch->word_size;

	if (site->flags & SITE_HAS_TABLE || site->form == SITE_UNREADABLE ||
	    !machine_register(machine, arch->frame_pointer, &record) || record % size ||
	    record < machine->registers.value[arch->stack_pointer] ||
	    !machine_read(machine, record, size, &caller->value[arch->frame_pointer]) ||
	    !machine_read(machine, record + size, size, &caller->pc) ||
	    !check_caller(walk, attempt, SITE_RETURN))
		return false;
	caller->value[arch->stack_pointer] = record + 2 * size;
	caller->known = 1U << arch->frame_pointer;
	if (arch->link_register == NO_REGISTER)
		caller->known |= 1U << arch->stack_pointer;
	return site->form == SITE_GENERATED || attempt->position.site.form == SITE_GENERATED ||
	       site->flags & SITE_HAS_FRAME_RECORD;
}

/* The code at a program's or a loader's entry point, with nothing above it on the stack. */
static bool is_process_root(const struct walk *walk)
{
	enum {
		CODE_REACH_BYTES = 256,
		STACK_REACH_BYTES = 64
	};
	const struct machine *machine = &walk->machine;
	const struct code_region *region = walk->position.region;
	uint64_t stack_pointer = machine->registers.value[machine->arch->stack_pointer];

	return region->object && region->object->entry_relative_address &&
	       machine->registers.pc - region->bias - region->object->entry_relative_address <
		       CODE_REACH_BYTES &&
	       stack_pointer + STACK_REACH_BYTES - machine->input->initial_stack_pointer <=
		       2 * STACK_REACH_BYTES;
}

static bool step_carefully(struct walk *walk);

static bool commit(struct walk *walk, const struct attempt *attempt)
{
	walk->machine.registers = attempt->caller;
	walk->position = attempt->position;
	walk->deferred_count = 0;
	if (!attempt->is_continuation)
		return true;
	if (walk->continuation_count++ == CONTINUATION_LIMIT)
		return machine_fail(&walk->machine, UNWIND_NO_PROGRESS);
	return step_carefully(walk);
}

/*
 * Whoever makes a fiber plants its first return address: 0, or the start of a function that ends
 * the fiber, as makecontext() does. Only a table is trusted to have read one.
 */
static bool leave_fiber(struct walk *walk, struct attempt *attempt, enum unwind_stop failure)
{
	if (attempt->has_pc && !attempt->caller.pc)
		return machine_fail(&walk->machine, UNWIND_ROOT);
	if (failure != UNWIND_BAD_RETURN_ADDRESS ||
	    !(attempt->position.site.flags & SITE_STARTS_FUNCTION))
		return machine_fail(&walk->machine, failure);
	attempt->position.kind = SITE_INTERRUPTED;
	attempt->position.site = (struct site){ .form = SITE_ROOT };
	return commit(walk, attempt);
}

/* Tries every way out of the frame, the most trustworthy first. */
static __attribute__((noinline)) bool step_carefully(struct walk *walk)
{
	struct machine *machine = &walk->machine;
	const struct position *position = &walk->position;
	struct attempt first, second;

	first.is_continuation = second.is_continuation = false;

	if (try_rule(walk, &position->site, &first))
		return commit(walk, &first);
	enum unwind_stop failure = machine->failure;

	if (is_process_root(walk))
		return machine_fail(machine, UNWIND_ROOT);
	if (position->site.flags & SITE_HAS_TABLE) {
		/* Hand-written tables are sometimes wrong. */
		struct site opinion = *find_site(walk, position->region, machine->registers.pc,
						 position->kind | SITE_SECOND_OPINION);

		if (try_rule(walk, &opinion, &second))
			return commit(walk, &second);
		return leave_fiber(walk, &first, failure);
	}
	return try_frame_pointer(walk, &second) ? commit(walk, &second)
						: machine_fail(machine, failure);
}

static inline bool step(struct walk *walk)
{
	struct machine *machine = &walk->machine;
	const struct site *site = &walk->position.site;

	if (site->form == SITE_ROOT || (site->flags & SITE_STARTS_THREAD &&
					!machine->registers.value[machine->arch->result_register]))
		return machine_fail(machine, UNWIND_ROOT);
	return (site->form == SITE_COMPACT && step_quickly(walk)) || step_carefully(walk);
}

struct unwind_result unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input)
{
	bool is_i386 = input->is_32_bit && unwinder->arch == &arch_x86_64;
	const struct arch *arch = is_i386 ? &arch_i386 : unwinder->arch;
	struct walk walk;
	const struct frame_registers *registers = &walk.machine.registers;
	size_t count = 0;

	site_cache_trim(&unwinder->cache);
	/* Field by field: clearing the arrays would cost as much as several frames. */
	walk.unwinder = unwinder;
	walk.position = (struct position){ 0 };
	walk.segment = NULL;
	walk.deferred_count = walk.switch_count = walk.continuation_count = 0;
	machine_init(&walk.machine, arch, input);

	bool goes_on =
		locate(&walk, registers->pc,
		       input->in_system_call ? SITE_SYSTEM_CALL : SITE_INTERRUPTED, &walk.position);

	do {
		bool is_past =
			walk.position.site.flags & SITE_IS_PAST_INSTRUCTION ||
			(walk.position.kind == SITE_RETURN && walk.position.site.form != SITE_FULL);

		unwinder->frames[count++] = (struct unwind_frame){
			.runtime_address = registers->pc - is_past,
			.stack_pointer = registers->value[arch->stack_pointer],
			.region = walk.position.region,
		};
		goes_on = goes_on && step(&walk) &&
			  (count < FRAME_LIMIT || machine_fail(&walk.machine, UNWIND_TOO_DEEP));
	} while (goes_on);
	return (struct unwind_result){ unwinder->frames, count, walk.machine.failure };
}

struct unwinder *unwinder_create(const struct arch *arch)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->arch = arch;
	site_cache_init(&unwinder->cache);
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (unwinder)
		site_cache_deinit(&unwinder->cache);
	free(unwinder);
}

void unwinder_forget(struct unwinder *unwinder, const struct object *object)
{
	site_cache_forget(&unwinder->cache, object);
}
