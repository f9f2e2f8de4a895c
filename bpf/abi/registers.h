/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* User registers, as the BPF programs send them and the unwinder reads them. */
#pragma once

#include <stdint.h>

/* Registers are indexed by their DWARF numbers. */
enum {
	X86_RAX,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_REGISTER_COUNT,
};

/* The kernel sends a 32-bit process's registers in the places of their 64-bit namesakes. */
enum {
	I386_EAX,
	I386_ECX,
	I386_EDX,
	I386_EBX,
	I386_ESP,
	I386_EBP,
	I386_ESI,
	I386_EDI,
	I386_REGISTER_COUNT,
};

enum {
	ARM64_X0 = 0,
	ARM64_FP = 29,
	ARM64_LR = 30,
	ARM64_SP = 31,
	ARM64_REGISTER_COUNT,
};

enum {
	REGISTER_LIMIT = ARM64_REGISTER_COUNT
};

enum {
	X86_INT3 = 0xcc
};

struct registers {
	uint64_t pc;
	uint64_t value[REGISTER_LIMIT];
};

/* A return address that a uprobe has replaced with that of the kernel's trampoline. */
struct hidden_return {
	uint64_t stack_pointer; /* at the function's entry */
	uint64_t return_address;
};
