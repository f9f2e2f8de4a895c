#include "arch.h"

#include <elf.h>
#include <string.h>

#include "aarch64/analysis.h"
#include "aarch64/stubs.h"
#include "base/memory.h"
#include "x86_64/analysis.h"
#include "x86_64/stubs.h"

#define BIT(number) (1U << (number))

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.register_count = X86_REGISTER_COUNT,
	.stack_pointer = X86_RSP,
	.frame_pointer = X86_RBP,
	.link_register = NO_REGISTER,
	.result_register = X86_RAX,
	.pc_dwarf_number = 16,
	.word_size = 8,
	.callee_saved = BIT(X86_RBX) | BIT(X86_RBP) | BIT(X86_R12) | BIT(X86_R13) | BIT(X86_R14) |
			BIT(X86_R15),
	.instructions = &x86_64_instructions,
	.follows_call = x86_64_follows_call,
	.system_call_before = x86_64_system_call_before,
	.signal_rule = x86_64_signal_rule,
	.plt_rule = x86_64_plt_rule,
	.starts_thread = x86_64_starts_thread,
	.takes_address = x86_64_takes_address,
	.last_prologue = x86_64_last_prologue,
};

/* Calls are encoded as on x86_64. */
const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.register_count = I386_REGISTER_COUNT,
	.stack_pointer = I386_ESP,
	.frame_pointer = I386_EBP,
	.link_register = NO_REGISTER,
	.result_register = I386_EAX,
	.pc_dwarf_number = 8,
	.word_size = 4,
	.callee_saved = BIT(I386_EBX) | BIT(I386_EBP) | BIT(I386_ESI) | BIT(I386_EDI),
	.follows_call = x86_64_follows_call,
	.system_call_before = x86_64_system_call_before,
	.signal_rule = i386_signal_rule,
	.takes_address = x86_64_takes_address,
	.last_prologue = i386_last_prologue,
};

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.register_count = ARM64_REGISTER_COUNT,
	.stack_pointer = ARM64_SP,
	.frame_pointer = ARM64_FP,
	.link_register = ARM64_LR,
	.result_register = ARM64_X0,
	.pc_dwarf_number = 32,
	.word_size = 8,
	.callee_saved = BIT(ARM64_FP + 1) - BIT(19), /* x19 to x29 */
	.instructions = &aarch64_instructions,
	.follows_call = aarch64_follows_call,
	.system_call_before = aarch64_system_call_before,
	.signal_rule = aarch64_signal_rule,
	.plt_rule = aarch64_plt_rule,
	.starts_thread = aarch64_starts_thread,
	.takes_address = aarch64_takes_address,
	.last_prologue = aarch64_last_prologue,
};

static const struct arch *const machines[] = { &arch_x86_64, &arch_aarch64 };

const struct arch *arch_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (strcmp(machines[i]->name, name) == 0)
			return machines[i];
	return NULL;
}
