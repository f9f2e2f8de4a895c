#include "x86_64/stubs.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define SYSCALL "\x0f\x05"
#define INT_80 "\xcd\x80"
#define MATCHES(code, address, text) matches(code, address, text, sizeof(text) - 1)

static bool matches(const struct code_view *code, uint64_t address, const char *text, size_t size)
{
	const uint8_t *bytes = code_view_bytes(code, address, size);

	return bytes && memcmp(bytes, text, size) == 0;
}

size_t x86_64_system_call_before(const struct code_view *code, uint64_t address)
{
	return MATCHES(code, address - 2, SYSCALL) || MATCHES(code, address - 2, INT_80) ? 2 : 0;
}

/* "mov $__NR_rt_sigreturn, %rax; syscall", with either width of the first instruction. */
static bool is_in_signal_trampoline(const struct code_view *code, uint64_t address)
{
#define WIDE "\x48\xc7\xc0\x0f\0\0\0" SYSCALL
#define NARROW "\xb8\x0f\0\0\0" SYSCALL
	return MATCHES(code, address, WIDE) || MATCHES(code, address - 7, WIDE) ||
	       MATCHES(code, address, NARROW) || MATCHES(code, address - 5, NARROW);
}

/* For registers that are saved one after another, from `offset` above the stack pointer. */
static void restore_all(struct rule *rule, const struct arch *arch, const uint8_t *saved,
			int32_t offset, int32_t pc_offset)
{
	*rule = (struct rule){ .is_signal_frame = true };
	for (size_t i = 0; i < arch->register_count; i++, offset += arch->word_size)
		rule->registers[saved[i]] = rule_value_load(arch->stack_pointer, offset);
	rule->return_address = rule_value_load(arch->stack_pointer, pc_offset);
	rule->cfa = rule->registers[arch->stack_pointer];
}

bool x86_64_signal_rule(const struct code_view *code, uint64_t address, struct rule *rule)
{
	/* The stack pointer is at a ucontext, whose sigcontext holds these and then the pc. */
	static const uint8_t saved[] = { X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13,
					 X86_R14, X86_R15, X86_RDI, X86_RSI, X86_RBP, X86_RBX,
					 X86_RDX, X86_RAX, X86_RCX, X86_RSP };

	if (!is_in_signal_trampoline(code, address))
		return false;
	restore_all(rule, &arch_x86_64, saved, 40, 168);
	return true;
}

/* The vDSO has one trampoline for handlers that take a siginfo, and one for the others. */
bool i386_signal_rule(const struct code_view *code, uint64_t address, struct rule *rule)
{
#define PLAIN "\x58\xb8\x77\0\0\0" INT_80
#define WITH_INFO "\xb8\xad\0\0\0" INT_80
	static const uint8_t saved[] = { I386_EDI, I386_ESI, I386_EBP, I386_ESP,
					 I386_EBX, I386_EDX, I386_ECX, I386_EAX };
	int32_t context; /* where the sigcontext is */

	if (MATCHES(code, address, PLAIN))
		context = 4;
	else if (MATCHES(code, address - 1, PLAIN) || MATCHES(code, address - 6, PLAIN))
		context = 0;
	else if (MATCHES(code, address, WITH_INFO) || MATCHES(code, address - 5, WITH_INFO))
		context = 160;
	else
		return false;
	restore_all(rule, &arch_i386, saved, context + 16, context + 56);
	return true;
}

/* All that GNU ld, gold, lld and mold put in a linkage table. */
static const struct plt_instruction {
	const char *opcode;
	uint8_t size;
	uint8_t pushed_bytes;
} plt_instructions[] = {
	{ "\xf3\x0f\x1e\xfa", 4, 0 }, /* endbr64 */
	{ "\xff\x25", 6, 0 },	      /* jmp *slot(%rip) */
	{ "\xf2\xff\x25", 7, 0 },     /* bnd jmp *slot(%rip) */
	{ "\x68", 5, 8 },	      /* push $index */
	{ "\xff\x35", 6, 8 },	      /* push slot(%rip) */
	{ "\x41\x53", 2, 8 },	      /* push %r11 */
	{ "\x41\xbb", 6, 0 },	      /* mov $index, %r11d */
	{ "\x66\x90", 2, 0 },	      /* nop */
};

static const struct plt_instruction *plt_instruction_at(const struct code_view *code,
							uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(plt_instructions); i++) {
		const char *opcode = plt_instructions[i].opcode;

		if (matches(code, address, opcode, strlen(opcode)))
			return &plt_instructions[i];
	}
	return NULL;
}

bool x86_64_plt_rule(const struct code_view *code, uint64_t table_address, uint64_t address,
		     struct rule *rule)
{
	uint64_t next = address - (address - table_address) % 16;
	/* The table's header is entered with a relocation's index already pushed. */
	int32_t frame_size = MATCHES(code, next, "\xff\x35") ? 16 : 8;

	while (next < address) {
		const struct plt_instruction *instruction = plt_instruction_at(code, next);

		if (!instruction)
			return false;
		frame_size += instruction->pushed_bytes;
		next += instruction->size;
	}
	*rule = (struct rule){ .cfa = rule_value_sum(X86_RSP, frame_size),
			       .return_address = rule_value_load(RULE_BASE_CFA, -8) };
	return next == address;
}

static bool is_clone_system_call(const struct code_view *code, uint64_t address)
{
	if (!MATCHES(code, address, SYSCALL))
		return false;
	for (uint64_t at = address - 2; at != address - 48; at--)
		if (MATCHES(code, at, "\xb8\x38\0\0\0") || MATCHES(code, at, "\xb0\x38") ||
		    MATCHES(code, at, "\xb8\xb3\x01\0\0"))
			return true;
	return false;
}

/* The end of the first "call *%register" soon after `address`, or 0. */
static uint64_t end_of_indirect_call(const struct code_view *code, uint64_t address)
{
	for (uint64_t at = address; at != address + 32; at++) {
		const uint8_t *bytes = code_view_bytes(code, at, 2);

		if (bytes && bytes[0] == 0xff && (bytes[1] & 0xf8) == 0xd0)
			return at + 2;
	}
	return 0;
}

bool x86_64_starts_thread(const struct code_view *code, uint64_t address, bool after_call)
{
	enum {
		REACH_BYTES = 32
	};
	const uint8_t *before = code_view_bytes(code, address - REACH_BYTES, REACH_BYTES);
	const uint8_t *found = before ? memmem(before, REACH_BYTES, SYSCALL, 2) : NULL;

	if (!found)
		return false;
	uint64_t system_call = address - REACH_BYTES + (found - before);
	uint64_t end = end_of_indirect_call(code, system_call);

	return (after_call ? address == end : address < end) &&
	       is_clone_system_call(code, system_call);
}

/* "lea distance(%rip), %register" */
bool x86_64_takes_address(const struct code_view *code, uint64_t address)
{
	enum {
		REACH_BYTES = 128,
		SIZE = 7
	};

	for (uint32_t distance = 0; distance < REACH_BYTES; distance++) {
		const uint8_t *bytes = code_view_bytes(code, address - distance - SIZE, SIZE);

		if (bytes && (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d &&
		    (bytes[2] & 0xc7) == 0x05 && memcmp(bytes + 3, &distance, 4) == 0)
			return true;
	}
	return false;
}

/* The last "push %rbp" that one of the two encodings of "mov %rsp, %rbp" follows. */
static const uint8_t *last_prologue(const uint8_t *code, size_t size, const char *move,
				    const char *other_move)
{
	size_t move_size = strlen(move);

	for (const uint8_t *at = code + size - MIN(size, move_size);
	     (at = memrchr(code, 0x55, at - code));)
		if (!memcmp(at + 1, move, move_size) || !memcmp(at + 1, other_move, move_size))
			return at;
	return NULL;
}

const uint8_t *x86_64_last_prologue(const uint8_t *code, size_t size)
{
	return last_prologue(code, size, "\x48\x89\xe5", "\x48\x8b\xec");
}

const uint8_t *i386_last_prologue(const uint8_t *code, size_t size)
{
	return last_prologue(code, size, "\x89\xe5", "\x8b\xec");
}
