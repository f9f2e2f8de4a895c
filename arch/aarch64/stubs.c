#include "aarch64/stubs.h"

#include <string.h>

#define SVC 0xd4000001U
#define MOV_X8(number) (0xd2800008U | (number) << 5)
#define PUSH_X16_X30 0xa9bf7bf0U

enum {
	INSTRUCTION_SIZE = 4,
	SYSTEM_CALL_RT_SIGRETURN = 139,
	SYSTEM_CALL_CLONE = 220,
	SYSTEM_CALL_CLONE3 = 435,
};

/* The instruction `index` places from `address`; where there is none, 0, which is undefined. */
static uint32_t instruction_at(const struct code_view *code, uint64_t address, int index)
{
	const uint8_t *bytes = code_view_bytes(code, address + (int64_t)index * INSTRUCTION_SIZE,
					       INSTRUCTION_SIZE);
	uint32_t instruction = 0;

	if (bytes)
		memcpy(&instruction, bytes, sizeof(instruction));
	return instruction;
}

size_t aarch64_system_call_before(const struct code_view *code, uint64_t address)
{
	return instruction_at(code, address, -1) == SVC ? INSTRUCTION_SIZE : 0;
}

bool aarch64_signal_rule(const struct code_view *code, uint64_t address, struct rule *rule)
{
	int first = instruction_at(code, address, 0) == SVC ? -1 : 0;
	/* Past a siginfo, the head of a ucontext and a fault address come x0 to x30, sp and pc. */
	int32_t offset = 128 + 176 + 8;

	if (instruction_at(code, address, first) != MOV_X8(SYSTEM_CALL_RT_SIGRETURN) ||
	    instruction_at(code, address, first + 1) != SVC)
		return false;
	*rule = (struct rule){ .is_signal_frame = true };
	for (int i = 0; i < ARM64_REGISTER_COUNT; i++, offset += 8)
		rule->registers[i] = rule_value_load(ARM64_SP, offset);
	rule->return_address = rule_value_load(ARM64_SP, offset);
	rule->cfa = rule->registers[ARM64_SP];
	return true;
}

bool aarch64_plt_rule(const struct code_view *code, uint64_t table_address, uint64_t address,
		      struct rule *rule)
{
	enum {
		HEADER_SIZE = 32
	};

	*rule = (struct rule){ .cfa = rule_value_sum(ARM64_SP, 0),
			       .return_address = rule_value_sum(ARM64_LR, 0) };
	/* Only the header moves the stack pointer. */
	if (address - table_address < HEADER_SIZE)
		for (uint64_t at = table_address; at < address; at += INSTRUCTION_SIZE)
			if (instruction_at(code, at, 0) == PUSH_X16_X30)
				rule->cfa.offset = 16;
	return true;
}

static bool is_clone_system_call(const struct code_view *code, uint64_t address, int index)
{
	if (instruction_at(code, address, index) != SVC)
		return false;
	uint32_t before = instruction_at(code, address, index - 1);

	return before == MOV_X8(SYSTEM_CALL_CLONE) || before == MOV_X8(SYSTEM_CALL_CLONE3);
}

static bool is_indirect_call(uint32_t instruction)
{
	return (instruction & 0xfffffc1f) == 0xd63f0000;
}

bool aarch64_starts_thread(const struct code_view *code, uint64_t address, bool after_call)
{
	enum {
		REACH = 10
	};

	for (int clone = -1; clone > -REACH; clone--) {
		if (!is_clone_system_call(code, address, clone))
			continue;
		for (int call = clone + 1; call < clone + REACH; call++)
			if (is_indirect_call(instruction_at(code, address, call)))
				return after_call ? call == -1 : call >= 0;
	}
	return false;
}

/* "adr register, address" */
bool aarch64_takes_address(const struct code_view *code, uint64_t address)
{
	enum {
		REACH = 32
	};

	for (int back = 1; back < REACH; back++)
		if ((instruction_at(code, address, -back) & ~0x1fU) == (0x10000000U | back << 5))
			return true;
	return false;
}

/* "add x29, sp, #offset", of which "mov x29, sp" is a case. */
const uint8_t *aarch64_last_prologue(const uint8_t *code, size_t size)
{
	for (uint32_t word; size >= INSTRUCTION_SIZE; size -= INSTRUCTION_SIZE) {
		memcpy(&word, code + size - INSTRUCTION_SIZE, sizeof(word));
		if ((word & 0xffc003ff) == 0x910003fd)
			return code + size - INSTRUCTION_SIZE;
	}
	return NULL;
}
