/*
 * At a call from one Java method to another, HotSpot says exactly where the caller is. Elsewhere,
 * in prologues, epilogues and stubs, there are a few places where it can be. Each is tried in turn,
 * and counts only if it holds a return address whose own frame leads to another.
 */
#include "runtime/hotspot/step.h"

#include <sys/param.h>

#include "runtime/hotspot/code.h"
#include "runtime/hotspot/interpreter.h"
#include "runtime/hotspot/lookahead.h"

enum {
	CODE_AHEAD_BYTES = 256,
	PUSH_LIMIT = 10,
	SUBTYPE_ARGUMENT_BYTES = 16,
	CALL_STUB_REACH_BYTES = 256,
	ARGUMENTS_LIMIT_BYTES = 4096,
	ARM64_EXPRESSION_SP = 20,
};

struct stepper {
	struct jvm *jvm;
	struct machine *machine;
	const struct arch *arch;
	struct frame_registers *caller;
	uint64_t pc, sp, fp;
	bool is_return, has_pushed_classes;
};

static uint64_t word_at(const struct stepper *stepper, uint64_t address)
{
	uint64_t value;

	return machine_read(stepper->machine, address, sizeof(value), &value) ? value : 0;
}

static uint64_t register_of(const struct stepper *stepper, uint8_t number)
{
	const struct frame_registers *registers = &stepper->machine->registers;

	return registers->known >> number & 1 ? registers->value[number] : 0;
}

static bool set_caller(struct stepper *stepper, uint64_t pc, uint64_t sp, uint64_t fp)
{
	const struct arch *arch = stepper->arch;

	stepper->caller->pc = pc;
	stepper->caller->value[arch->stack_pointer] = sp;
	stepper->caller->value[arch->frame_pointer] = fp;
	stepper->caller->known = 1U << arch->stack_pointer | 1U << arch->frame_pointer;
	return pc != 0;
}

/* Every frame ends with its caller's frame pointer and its return address. */
static bool leave_frame_ending(struct stepper *stepper, uint64_t end)
{
	return set_caller(stepper, word_at(stepper, end - 8), end, word_at(stepper, end - 16));
}

static bool is_deopt_handler(const struct blob *blob, uint64_t pc)
{
	return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

/* The blob, if the address may be returned to. */
static const struct blob *blob_returned_to(struct stepper *stepper, uint64_t pc)
{
	struct code_site site = code_site_at(stepper->jvm, stepper->arch, pc, true);

	if (!site.blob || site.blob->kind != BLOB_COMPILED || site.is_exact ||
	    is_deopt_handler(site.blob, pc) || site.follows_call)
		return site.blob;
	return NULL;
}

static bool is_caller_sound(struct stepper *stepper)
{
	const struct frame_registers *caller = stepper->caller;
	uint64_t sp = caller->value[stepper->arch->stack_pointer];
	uint64_t fp = caller->value[stepper->arch->frame_pointer];
	const struct blob *blob = blob_returned_to(stepper, caller->pc);

	if (!blob || sp < stepper->sp)
		return false;
	if (blob->kind == BLOB_INTERPRETER)
		return fp >= sp && interpreter_place(stepper->jvm, stepper->machine, fp, 0);
	return blob->kind != BLOB_COMPILED ||
	       blob_returned_to(stepper, word_at(stepper, sp + blob->frame_bytes - 8));
}

static bool try_caller(struct stepper *stepper, uint64_t pc, uint64_t sp, uint64_t fp)
{
	return set_caller(stepper, pc, sp, fp) && is_caller_sound(stepper);
}

static bool try_frame_ending(struct stepper *stepper, uint64_t end)
{
	return leave_frame_ending(stepper, end) && is_caller_sound(stepper);
}

/* As at a function's first instruction. */
static bool try_no_frame(struct stepper *stepper)
{
	if (stepper->arch->link_register != NO_REGISTER)
		return try_caller(stepper, register_of(stepper, stepper->arch->link_register),
				  stepper->sp, stepper->fp);
	return try_caller(stepper, word_at(stepper, stepper->sp), stepper->sp + 8, stepper->fp);
}

/* The register may still be that of an interpreted frame further out. */
static bool try_frame_pointer(struct stepper *stepper)
{
	return stepper->fp >= stepper->sp && try_frame_ending(stepper, stepper->fp + 16) &&
	       (stepper->fp < stepper->sp + 8ULL * SLOT_METHOD ||
		!interpreter_place(stepper->jvm, stepper->machine, stepper->fp, 0));
}

/* On x86_64, C1 pushes two classes below its frame before it calls the check for a subtype. */
static bool try_past_classes(struct stepper *stepper)
{
	const struct blob *blob = blob_returned_to(stepper, stepper->caller->pc);
	uint64_t sp = stepper->caller->value[stepper->arch->stack_pointer] + SUBTYPE_ARGUMENT_BYTES;

	if (!blob || blob->kind != BLOB_COMPILED || blob->tier != TIER_C1 ||
	    !blob_returned_to(stepper, word_at(stepper, sp + blob->frame_bytes - 8)))
		return false;
	stepper->jvm->has_pushed_classes = true;
	return true;
}

/* Some stubs push a few registers in place of a frame. */
static bool try_past_pushes(struct stepper *stepper)
{
	for (uint64_t at = stepper->sp;
	     stepper->arch == &arch_x86_64 && at < stepper->sp + 8ULL * PUSH_LIMIT; at += 8)
		if (try_caller(stepper, word_at(stepper, at), at + 8, stepper->fp) ||
		    try_past_classes(stepper))
			return true;
	return false;
}

/* On the way into the interpreter, the arguments and the return address are being moved. */
static bool try_entering(struct stepper *stepper)
{
	struct interpreter_registers names = interpreter_registers(stepper->jvm, stepper->arch);
	uint64_t sp = register_of(stepper, names.callers_sp), fp = stepper->fp;

	if (sp - stepper->sp > ARGUMENTS_LIMIT_BYTES)
		sp = stepper->sp;
	return (stepper->arch == &arch_x86_64 &&
		try_caller(stepper, word_at(stepper, stepper->sp), sp, fp)) ||
	       try_caller(stepper, register_of(stepper, names.return_address), sp, fp);
}

/* An adapter has made room for arguments, and put the return address below them. */
static bool is_return_address_moved(const struct stepper *stepper)
{
	uint8_t callers_sp = interpreter_registers(stepper->jvm, stepper->arch).callers_sp;

	return register_of(stepper, callers_sp) - stepper->sp <= ARGUMENTS_LIMIT_BYTES &&
	       stepper->arch == &arch_x86_64 &&
	       register_of(stepper, X86_RAX) == word_at(stepper, stepper->sp);
}

static enum lookahead_end look_ahead(struct stepper *stepper, struct lookahead *ahead,
				     uint64_t until)
{
	const struct unwind_input *input = stepper->machine->input;
	struct bytes code = input->next_code;
	uint8_t copy[CODE_AHEAD_BYTES];

	if (stepper->pc != input->registers->pc || !code.size)
		code = (struct bytes){
			copy, sizeof(copy) * process_memory_read(stepper->jvm->memory, stepper->pc,
								 copy, sizeof(copy))
		};
	return lookahead_run(ahead, stepper->machine, code, until);
}

static uint64_t register_ahead(const struct lookahead *ahead, uint8_t number)
{
	return ahead->registers.known >> number & 1 ? ahead->registers.value[number] : 0;
}

static bool try_ending_ahead(struct stepper *stepper, struct lookahead *ahead, uint64_t end)
{
	uint64_t pc, fp;

	return lookahead_read(ahead, end - 8, &pc) && lookahead_read(ahead, end - 16, &fp) &&
	       try_caller(stepper, pc, end, fp);
}

/* C++ calls some stubs too. The walk checks a return address that is outside the code cache. */
static bool try_leaving(struct stepper *stepper, const struct lookahead *ahead)
{
	uint64_t sp = register_ahead(ahead, stepper->arch->stack_pointer);

	return sp &&
	       set_caller(stepper, ahead->registers.pc, sp,
			  register_ahead(ahead, stepper->arch->frame_pointer)) &&
	       (!code_heap_at(stepper->jvm, ahead->registers.pc) || is_caller_sound(stepper) ||
		try_past_classes(stepper));
}

static void add_places(struct jvm *jvm, struct place *const *places, size_t count)
{
	vec_append(&jvm->walked_places, places, count);
	vec_last(&jvm->walked)->count = count;
}

/* A return takes the frame down some instructions before it jumps. */
static bool try_returning(struct stepper *stepper)
{
	const struct arch *arch = stepper->arch;
	struct lookahead ahead;
	enum lookahead_end end = look_ahead(stepper, &ahead, 0);

	if ((end != AHEAD_RETURNS && end != AHEAD_LEAVES) ||
	    register_ahead(&ahead, arch->frame_pointer) != stepper->fp)
		return false;
	uint64_t sp = register_ahead(&ahead, arch->stack_pointer);

	if (!sp && arch == &arch_aarch64)
		sp = register_ahead(&ahead, ARM64_EXPRESSION_SP) & ~15ULL;
	return try_caller(stepper, ahead.registers.pc, sp, stepper->fp);
}

static bool step_interpreted(struct stepper *stepper)
{
	struct jvm *jvm = stepper->jvm;
	uint64_t fp = stepper->fp, sp = word_at(stepper, fp - 8ULL * SLOT_CALLERS_SP);
	struct place *place = NULL;

	if (stepper->is_return) {
		place = interpreter_place(jvm, stepper->machine, fp, 0);
	} else {
		struct interpreter_registers names =
			interpreter_registers(stepper->jvm, stepper->arch);
		const struct method_entry *entry = interpreter_entry_at(jvm, stepper->pc);
		bool is_unbuilt = entry && stepper->pc < entry->framed;

		if (!is_unbuilt && try_returning(stepper)) {
			const struct blob *blob = code_blob_at(jvm, stepper->arch, stepper->pc);

			add_places(jvm, blob ? &blob->place : NULL, blob != NULL);
			return true;
		}
		if (is_unbuilt || (entry && stepper->sp > fp - 8ULL * SLOT_METHOD)) {
			const struct method *method =
				method_at(jvm, register_of(stepper, names.method));

			place = method ? place_in_method(jvm, method, 0, TIER_INTERPRETER, 0)
				       : NULL;
		} else {
			place = interpreter_place(jvm, stepper->machine, fp,
						  register_of(stepper, names.bytecode) ?: 1);
		}
		if (is_unbuilt) {
			add_places(jvm, &place, place != NULL);
			return try_entering(stepper) ||
			       try_caller(stepper, word_at(stepper, stepper->sp + 8),
					  register_of(stepper, names.callers_sp), fp);
		}
		if (entry && stepper->pc == entry->framed)
			sp = register_of(stepper, names.callers_sp);
	}
	add_places(jvm, &place, place != NULL);
	jvm->callee_is_java = true;
	uint64_t pc = word_at(stepper, fp + 8);

	/* On aarch64 a frame may lie in room that its interpreted caller has not used. */
	if (sp <= fp && (is_in_interpreter(jvm, pc) || pc == jvm->call_stub_return))
		sp = fp + 16;
	return fp >= stepper->sp && sp > fp && set_caller(stepper, pc, sp, word_at(stepper, fp)) &&
	       (place || is_caller_sound(stepper));
}

static bool step_in_prologue(struct stepper *stepper, const struct blob *blob)
{
	struct lookahead ahead;
	bool has_arrived = look_ahead(stepper, &ahead, blob->framed) == AHEAD_ARRIVES;
	uint64_t sp = register_ahead(&ahead, stepper->arch->stack_pointer);

	return (!has_arrived && sp == stepper->sp && try_no_frame(stepper)) ||
	       try_ending_ahead(stepper, &ahead, sp + blob->frame_bytes) || try_no_frame(stepper);
}

/* Anywhere but at a call that the compiler has described. */
static bool step_by_trial(struct stepper *stepper, const struct blob *blob)
{
	const struct arch *arch = stepper->arch;
	bool is_sized = blob->frame_bytes, is_interrupted = !stepper->is_return;
	struct lookahead ahead;

	if (blob->kind == BLOB_FRAMELESS && is_interrupted)
		return (is_return_address_moved(stepper) && try_entering(stepper)) ||
		       try_no_frame(stepper) || try_entering(stepper);
	if (is_interrupted && is_sized && stepper->pc < blob->framed)
		return step_in_prologue(stepper, blob);
	if (is_interrupted && blob->stubs && stepper->pc >= blob->stubs && try_no_frame(stepper))
		return true;
	/* The size of the frame that enters a virtual thread leaves out its arguments. */
	if (blob->kind == BLOB_NATIVE_WRAPPER && !is_interrupted && try_frame_pointer(stepper))
		return true;
	enum lookahead_end end = look_ahead(stepper, &ahead, 0);
	uint64_t sp = register_ahead(&ahead, arch->stack_pointer);

	if (end == AHEAD_RETURNS && try_leaving(stepper, &ahead))
		return true;
	if (end == AHEAD_FRAMED && blob->kind != BLOB_COMPILED &&
	    try_ending_ahead(stepper, &ahead, register_ahead(&ahead, arch->frame_pointer) + 16))
		return true;
	/* A barrier's slow path, for one, saves registers below the frame. */
	if (is_sized && sp > stepper->sp && try_frame_ending(stepper, sp + blob->frame_bytes))
		return true;
	if (is_sized && try_frame_ending(stepper, stepper->sp + blob->frame_bytes))
		return true;
	if (stepper->pc - stepper->jvm->call_stub_return + CALL_STUB_REACH_BYTES <
		    2ULL * CALL_STUB_REACH_BYTES &&
	    stepper->fp >= stepper->sp && leave_frame_ending(stepper, stepper->fp + 16) &&
	    !code_heap_at(stepper->jvm, stepper->caller->pc))
		return true;
	if (is_interrupted && try_no_frame(stepper))
		return true;
	if (blob->kind == BLOB_COMPILED)
		return false;
	return try_frame_pointer(stepper) || try_past_pushes(stepper);
}

/* Patching changes a few bytes of live code; other code in its place differs in most. */
static bool was_there(struct stepper *stepper, const struct blob *blob)
{
	const struct unwind_input *input = stepper->machine->input;
	uint8_t now[CODE_AHEAD_BYTES];
	size_t size = MIN(input->next_code.size, sizeof(now)), changed = 0;

	if (blob->since_ns <= stepper->jvm->memory->sample_ns || blob->kind > BLOB_NATIVE_WRAPPER)
		return true;
	if (blob->replaces_another)
		return false;
	if (stepper->pc != input->registers->pc ||
	    !process_memory_read(stepper->jvm->memory, stepper->pc, now, size))
		return true;
	for (size_t i = 0; i < size; i++)
		changed += now[i] != input->next_code.data[i];
	return changed <= size / 2;
}

static bool step_in_blob(struct stepper *stepper, bool callee_is_java, bool is_at_poll)
{
	struct jvm *jvm = stepper->jvm;
	struct code_site site =
		code_site_at(jvm, stepper->arch, stepper->pc, stepper->is_return || is_at_poll);
	const struct blob *blob = site.blob;

	if (!blob)
		return false;
	if (is_in_interpreter(jvm, stepper->pc))
		return step_interpreted(stepper);
	/* A frame that awaits deoptimization returns to a handler, and keeps its true address. */
	if (stepper->is_return && is_deopt_handler(blob, stepper->pc))
		site = code_site_at(jvm, stepper->arch,
				    word_at(stepper, stepper->sp + blob->original_pc_offset), true);
	if (site.blob != blob ||
	    (blob->kind == BLOB_COMPILED && callee_is_java && site.count && !site.is_exact))
		return false;
	if (!was_there(stepper, blob))
		return step_by_trial(stepper, blob);
	if (site.count)
		add_places(jvm, jvm->site_places.items + site.first, site.count);
	else
		add_places(jvm, &blob->place, blob->place != NULL);
	vec_last(&jvm->walked)->lacks_inlining = !site.count && callee_is_java;
	jvm->callee_is_java = blob->kind == BLOB_COMPILED;
	jvm->is_at_poll = blob->kind == BLOB_SAFEPOINT;
	if (stepper->pc == jvm->call_stub_return)
		return stepper->fp >= stepper->sp && leave_frame_ending(stepper, stepper->fp + 16);
	if (stepper->has_pushed_classes)
		return leave_frame_ending(stepper,
					  stepper->sp + SUBTYPE_ARGUMENT_BYTES + blob->frame_bytes);
	if (stepper->is_return &&
	    (blob->kind == BLOB_SAFEPOINT || (blob->kind == BLOB_COMPILED && callee_is_java) ||
	     site.is_exact))
		return leave_frame_ending(stepper, stepper->sp + blob->frame_bytes);
	return step_by_trial(stepper, blob);
}

enum generated_step jvm_step(struct jvm *jvm, struct machine *machine, bool is_return,
			     struct frame_registers *caller)
{
	const struct arch *arch = machine->arch;
	struct stepper stepper = {
		jvm, machine, arch, caller, machine->registers.pc, .is_return = is_return
	};
	bool callee_is_java = jvm->callee_is_java && is_return, is_at_poll = jvm->is_at_poll;

	stepper.has_pushed_classes = jvm->has_pushed_classes && is_return;
	jvm->callee_is_java = jvm->is_at_poll = jvm->has_pushed_classes = false;
	if (!code_heap_at(jvm, stepper.pc))
		return GENERATED_UNKNOWN;
	stepper.sp = machine->registers.value[arch->stack_pointer];
	stepper.fp = register_of(&stepper, arch->frame_pointer);
	vec_push(&jvm->walked, (struct walked_frame){ stepper.sp, jvm->walked_places.count });
	machine->failure = UNWIND_NO_RULE;
	if (is_in_interpreter(jvm, stepper.pc)
		    ? step_interpreted(&stepper)
		    : step_in_blob(&stepper, callee_is_java, is_at_poll)) {
		jvm->callee_is_java &= code_heap_at(jvm, caller->pc) != NULL;
		return jvm->is_at_poll ? GENERATED_INTERRUPTED : GENERATED_CALLED;
	}
	/* Where places were only tried, a read that went astray says nothing. */
	if (!callee_is_java)
		machine->failure = UNWIND_NO_RULE;
	return GENERATED_FAILED;
}
