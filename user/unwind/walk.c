#include "unwind/walk.h"

#include "unwind/uprobes.h"

const char *unwind_stop_text(enum unwind_stop stop)
{
	static const char *const texts[UNWIND_STOP_COUNT] = {
		[UNWIND_ROOT] = "complete",
		[UNWIND_NO_RULE] = "no unwind information",
		[UNWIND_BAD_TABLE] = "damaged unwind table",
		[UNWIND_UNREADABLE_FILE] = "unreadable file",
		[UNWIND_UNMAPPED_CODE] = "address outside any code",
		[UNWIND_STACK_CUT] = "stack not copied this far",
		[UNWIND_UNKNOWN_STACK] = "caller beyond any known stack",
		[UNWIND_ABSENT_PAGE] = "stack page not in memory",
		[UNWIND_LOST_REGISTER] = "register not recoverable",
		[UNWIND_BAD_RETURN_ADDRESS] = "return address follows no call",
		[UNWIND_NO_PROGRESS] = "stack does not advance",
		[UNWIND_TOO_DEEP] = "too many frames",
		[UNWIND_MAPPINGS_LOST] = "mappings were lost",
		[UNWIND_PUT_OFF] = "not unwound in time",
		[UNWIND_NOT_CAPTURED] = "stack not captured",
	};

	return texts[stop];
}

static void restore(struct machine *machine, uint8_t number, uint64_t return_slot_address,
		    int8_t slot)
{
	struct frame_registers *registers = &machine->registers;

	if (slot != SLOT_LOST && machine_read(machine, return_slot_address + slot * SLOT_BYTES,
					      SLOT_BYTES, &registers->value[number]))
		registers->known |= 1U << number;
	else
		registers->known &= ~(1U << number);
}

static void restore_deferred(struct walk *walk)
{
	uint32_t numbers = site_slot_registers(walk->machine.arch);

	for (size_t slot = 1; numbers; numbers &= numbers - 1, slot++) {
		const struct deferred_restore *first = walk->unwinder->deferred;
		const struct deferred_restore *past = first + walk->deferred_count;

		while (past > first && past[-1].at.site.slots[slot] == SLOT_SAME)
			past--;
		if (past > first)
			restore(&walk->machine, __builtin_ctz(numbers),
				past[-1].return_slot_address, past[-1].at.site.slots[slot]);
	}
	walk->deferred_count = 0;
}

static inline bool read_word(const struct stack_segment *segment, uint64_t address, uint64_t *value)
{
	if (!segment_holds(segment, address, sizeof(*value)))
		return false;
	memcpy(value, segment->bytes.data + (address - segment->runtime_address), sizeof(*value));
	return true;
}

static inline bool is_ordinary(const struct site *site)
{
	return site->form == SITE_COMPACT && !(site->flags & SITE_STARTS_THREAD);
}

/*
 * Takes the usual steps: by compact rules, within one segment, to addresses that follow calls. It
 * stops before any other, and returns the place for the next frame. Nearly all of a walk's time is
 * spent here, so the three registers that matter stay in local variables.
 */
static struct unwind_frame *step_quickly(struct walk *walk, struct unwind_frame *frame)
{
	const struct arch *arch = walk->machine.arch;
	const struct unwind_input *input = walk->machine.input;
	struct frame_registers *registers = &walk->machine.registers;
	const struct unwind_frame *first = frame, *limit = walk->unwinder->frames + FRAME_LIMIT;
	struct deferred_restore *deferred = walk->unwinder->deferred + walk->deferred_count;
	const struct code_region *region = walk->position.region;
	static const struct stack_segment nothing;
	const struct stack_segment *segment = input->segment_count ? input->segments : &nothing;
	const uint32_t fp_bit = 1U << arch->frame_pointer, sp_bit = 1U << arch->stack_pointer;
	const uint32_t link_bit =
		arch->link_register == NO_REGISTER ? 0 : 1U << arch->link_register;
	uint64_t sp = registers->value[arch->stack_pointer];
	uint64_t fp = registers->value[arch->frame_pointer];
	uint32_t known = registers->known;
	const struct site *site = &deferred->at.site;

	deferred->at.site = walk->position.site;
	while (is_ordinary(site) && known >> site->cfa_base & 1 && frame < limit &&
	       site_holds(site, sp, known & fp_bit ? fp : 0)) {
		uint64_t cfa = (site->cfa_base == arch->stack_pointer ? sp : fp) + site->cfa_offset;
		uint64_t slot_address = cfa + site->return_offset, pc, caller_fp = fp;

		if (site->flags & SITE_RETURNS_BY_LINK) {
			if (!(known & link_bit) || cfa < sp)
				break;
			pc = registers->value[arch->link_register];
		} else if (cfa <= sp || !read_word(segment, slot_address, &pc)) {
			const struct stack_segment *other =
				machine_segment(&walk->machine, slot_address, sizeof(pc));

			if (cfa <= sp || !other)
				break;
			segment = other;
			continue;
		}
		if (site->slots[0] != SLOT_SAME && site->slots[0] != SLOT_LOST &&
		    !read_word(segment, slot_address + site->slots[0] * SLOT_BYTES, &caller_fp))
			break;
		pc &= ~input->pointer_signature_mask;

		const struct code_region *next_region = find_region(input, region, pc - 1);

		if (!next_region || pc == input->return_trampoline)
			break;
		find_site_in_place(walk, next_region, pc, SITE_RETURN, &deferred[1].at);
		if (!(deferred[1].at.site.flags & SITE_IS_RETURN_TARGET))
			break;
		deferred++->return_slot_address = slot_address;
		if (site->slots[0] != SLOT_SAME)
			known = site->slots[0] == SLOT_LOST ? known & ~fp_bit : known | fp_bit;
		known = (known | sp_bit) & ~link_bit;
		registers->pc = pc;
		sp = cfa;
		fp = caller_fp;
		region = next_region;
		site = &deferred->at.site;
		*frame++ = (struct unwind_frame){ pc - !(site->flags & SITE_IS_TRAMPOLINE), sp,
						  region };
	}
	if (frame != first) {
		registers->value[arch->stack_pointer] = sp;
		registers->value[arch->frame_pointer] = fp;
		registers->known = known;
		walk->position = (struct position){ region, SITE_RETURN, *site };
		walk->deferred_count = deferred - walk->unwinder->deferred;
	}
	return frame;
}

/*
 * The usual steps out of generated code that has made a call: by its frame's record, to more
 * generated code. They are those that try_without_table() would take.
 */
static struct unwind_frame *follow_records(struct walk *walk, struct unwind_frame *frame)
{
	const struct arch *arch = walk->machine.arch;
	const struct unwind_input *input = walk->machine.input;
	struct frame_registers *registers = &walk->machine.registers;
	struct position *position = &walk->position;
	uint64_t *sp = &registers->value[arch->stack_pointer];
	uint64_t *fp = &registers->value[arch->frame_pointer];

	if (position->site.form != SITE_GENERATED || !position->is_past_record ||
	    position->kind != SITE_RETURN || input->step_generated || input->find_generated_rule ||
	    arch->word_size != sizeof(*fp))
		return frame;
	const struct stack_segment *segment = machine_segment(&walk->machine, *fp, sizeof(*fp));

	for (uint64_t pc, caller_fp; segment && frame < walk->unwinder->frames + FRAME_LIMIT &&
				     *fp % sizeof(*fp) == 0 && *fp >= *sp &&
				     read_word(segment, *fp, &caller_fp) &&
				     read_word(segment, *fp + sizeof(*fp), &pc);) {
		pc &= ~input->pointer_signature_mask;

		const struct code_region *region = find_region(input, position->region, pc - 1);

		if (!region || !region->is_generated || pc == input->return_trampoline)
			break;
		registers->pc = pc;
		*sp = *fp + 2 * sizeof(*fp);
		*fp = caller_fp;
		position->region = region;
		*frame++ = (struct unwind_frame){ pc - 1, *sp, region };
	}
	return frame;
}

static struct unwind_frame current_frame(const struct walk *walk)
{
	const struct frame_registers *registers = &walk->machine.registers;
	const struct position *position = &walk->position;
	bool is_past = position->kind == SITE_RETURN
			       ? !(position->site.flags & SITE_IS_TRAMPOLINE)
			       : position->site.flags & SITE_AFTER_SYSTEM_CALL;

	return (struct unwind_frame){ registers->pc - is_past,
				      registers->value[walk->machine.arch->stack_pointer],
				      position->region };
}

static bool is_root(const struct walk *walk)
{
	const struct machine *machine = &walk->machine;

	return walk->position.site.form == SITE_ROOT ||
	       (walk->position.site.flags & SITE_STARTS_THREAD &&
		!machine->registers.value[machine->arch->result_register]);
}

/* Adds the callers of the last frame, and returns the place after them. */
static struct unwind_frame *add_callers(struct walk *walk, struct unwind_frame *frame)
{
	for (;; *frame++ = current_frame(walk)) {
		frame = step_quickly(walk, follow_records(walk, frame));
		if (is_root(walk) || frame == walk->unwinder->frames + FRAME_LIMIT) {
			walk->machine.failure = is_root(walk) ? UNWIND_ROOT : UNWIND_TOO_DEEP;
			return frame;
		}
		if (walk->unwinder->has_missed)
			return frame;
		restore_deferred(walk);
		if (!step_carefully(walk))
			return frame;
	}
}

static struct unwind_result walk_from(struct unwinder *unwinder, const struct unwind_input *input,
				      uint64_t pc)
{
	bool is_i386 = input->is_32_bit && unwinder->arch == &arch_x86_64;
	struct unwind_frame *end = unwinder->frames + 1;
	struct walk walk;

	/* Field by field: clearing the arrays would cost as much as several frames. */
	walk.unwinder = unwinder;
	walk.position = (struct position){ 0 };
	walk.goroutine = input->goroutine ? *input->goroutine : (struct goroutine){ 0 };
	walk.deferred_count = walk.jump_count = 0;
	machine_init(&walk.machine, is_i386 ? &arch_i386 : unwinder->arch, input);
	walk.machine.registers.pc = pc;

	enum site_kind kind = uprobes_leave_trampoline(&walk.machine) ? SITE_RETURN
			      : input->in_system_call		      ? SITE_SYSTEM_CALL
								      : SITE_INTERRUPTED;
	bool is_mapped = locate(&walk, walk.machine.registers.pc, kind, &walk.position);

	unwinder->frames[0] = current_frame(&walk);
	if (is_mapped)
		end = add_callers(&walk, end);
	return (struct unwind_result){ unwinder->frames, end - unwinder->frames,
				       unwinder->has_missed ? UNWIND_PUT_OFF
							    : walk.machine.failure };
}

/*
 * For part of a uprobe's trap, the pc is just past the int3 that replaced its instruction. So is it
 * once an instruction of one byte has been emulated, which only the walk's failure shows.
 */
struct unwind_result unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input)
{
	uint64_t pc = input->registers->pc;
	const struct code_region *region = input->after_int3 ? find_region(input, NULL, pc) : NULL;

	unwinder->has_missed = false;
	if (region && region->object &&
	    region->object->elf_machine == unwinder->arch->elf_machine &&
	    !(unwinder_site(unwinder, unwinder->arch, region->object, pc - region->bias,
			    SITE_INTERRUPTED)
		      .flags &
	      SITE_AFTER_INT3)) {
		struct unwind_result result = walk_from(unwinder, input, pc - 1);

		if (result.stop == UNWIND_ROOT && result.frame_count > 1)
			return result;
	}
	return walk_from(unwinder, input, pc);
}

void unwinder_put_off(struct unwinder *unwinder)
{
	unwinder->has_missed = true;
}

bool unwinder_lacks_table(struct unwinder *unwinder, const struct unwind_frame *frame, bool is_leaf)
{
	const struct code_region *region = frame->region;

	if (region->object->elf_machine != unwinder->arch->elf_machine)
		return false;
	struct site site = unwinder_site(unwinder, unwinder->arch, region->object,
					 frame->runtime_address + !is_leaf - region->bias,
					 is_leaf ? SITE_INTERRUPTED : SITE_RETURN);

	return site.form != SITE_UNREADABLE && !(site.flags & SITE_HAS_TABLE);
}
