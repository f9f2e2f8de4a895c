#include "runtime/hotspot/interpreter.h"

#include <sys/param.h>

#include "base/text.h"

enum {
	CODELET_LIMIT = 1024,
	ENTRY_REACH_BYTES = 1024,
};

struct interpreter_registers interpreter_registers(const struct jvm *jvm, const struct arch *arch)
{
	if (arch == &arch_x86_64)
		return (struct interpreter_registers){ X86_R13, X86_RBX, X86_R13, X86_RAX };
	return (struct interpreter_registers){ 22, 12, jvm->layout.version >= 21 ? 19 : 13,
					       ARM64_LR };
}

/*
 * The end of the first instruction that sets the frame pointer from the stack pointer: that is
 * `push rbp; mov rbp, rsp`, or `add x29, sp, #N`.
 */
static uint64_t find_framed(struct jvm *jvm, const struct arch *arch, uint64_t start, uint64_t end)
{
	uint8_t copy[ENTRY_REACH_BYTES];
	struct bytes code = { copy, MIN(end - start, sizeof(copy)) };
	bool is_x86 = arch == &arch_x86_64;

	if (!process_memory_read(jvm->memory, start, copy, code.size))
		return end;
	for (size_t at = 0; at < code.size; at += is_x86 ? 1 : 4) {
		uint32_t word = jvm_field(code, at, 4);

		if (is_x86 ? word == 0xec8b4855 : (word & 0xffc003ff) == 0x910003fd)
			return start + at + 4;
	}
	return end;
}

void interpreter_find(struct jvm *jvm, const struct arch *arch)
{
	const struct jvm_layout *layout = &jvm->layout;
	struct process_memory *memory = jvm->memory;
	uint64_t queue = jvm_peek(memory, layout->interpreter_at, 8);
	uint64_t at = jvm->interpreter_start = jvm_peek(memory, queue + layout->queue_start, 8);
	char name[JVM_TEXT_BYTES];

	jvm->interpreter_end = at + jvm_peek(memory, queue + layout->queue_end, 4);
	jvm->entries.count = 0;
	for (size_t i = 0; i < CODELET_LIMIT && at < jvm->interpreter_end; i++) {
		uint64_t end = at + jvm_peek(memory, at + layout->codelet_size, 4);

		jvm_peek_text(memory, jvm_peek(memory, at + layout->codelet_name, 8), name);
		if (text_starts_with(name, "method entry point"))
			vec_push(&jvm->entries,
				 (struct method_entry){ at, find_framed(jvm, arch, at, end), end });
		at = end;
	}
}

const struct method_entry *interpreter_entry_at(const struct jvm *jvm, uint64_t pc)
{
	vec_for_each(entry, &jvm->entries)
		if (pc >= entry->start && pc < entry->end)
			return entry;
	return NULL;
}

struct place *interpreter_place(struct jvm *jvm, struct machine *machine, uint64_t fp,
				uint64_t bytecode)
{
	uint64_t slot = jvm->layout.version == 8 ? 7 : machine->arch == &arch_x86_64 ? 8 : 9;
	uint64_t address, saved = 0;

	if (!machine_read(machine, fp - 8ULL * SLOT_METHOD, 8, &address))
		return NULL;
	const struct method *method = method_at(jvm, address);

	if (!method)
		return NULL;
	machine_read(machine, fp - 8 * slot, 8, &saved);

	uint64_t index = bytecode - method->bytecodes;

	if (index >= method->bytecode_count)
		index = saved - method->bytecodes;
	/* While it collects garbage, Java 8 keeps the index in place of the pointer. */
	if (index >= method->bytecode_count && jvm->layout.version == 8)
		index = saved;
	/* Only a native method has no bytecode, and only the innermost frame can be half built. */
	if (index >= method->bytecode_count && method->bytecode_count && !bytecode)
		return NULL;
	return place_in_method(jvm, method, index < method->bytecode_count ? index : 0,
			       method->bytecode_count ? TIER_INTERPRETER : TIER_NATIVE, 0);
}
