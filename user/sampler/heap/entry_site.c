#include "sampler/heap/entry_site.h"

#include <sys/param.h>

#include "abi/registers.h"

enum {
	X86_NOP = 0x90,
	X86_REX_B = 0x41,
	X86_PUSH = 0x50, /* plus a register's low bits */
};

struct search {
	const struct exit_finder *finder;
	uint64_t entry;
	uint64_t first_target;		 /* of the function's jumps, after the entry */
	uint8_t held[OPERAND_COUNT + 1]; /* which argument each register has, or 0 */
	struct heap_arguments arguments;
	uint64_t site;
	bool is_over;
};

static bool is_x86(const struct search *search)
{
	return search->finder->instructions->link_register == OPERAND_NONE;
}

static uint8_t argument_register(const struct search *search, uint8_t number)
{
	static const uint8_t x86[HEAP_ARGUMENT_LIMIT] = { X86_RDI, X86_RSI, X86_RDX,
							  X86_RCX, X86_R8,  X86_R9 };

	return is_x86(search) ? x86[number - 1] : ARM64_X0 + number - 1;
}

static bool is_emulated(const struct search *search, const struct instruction *instruction,
			const uint8_t *code)
{
	if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP ||
	    instruction->flow == FLOW_CALL)
		return instruction->target_operand == OPERAND_NONE;
	return is_x86(search) &&
	       (code[0] == X86_NOP || (code[code[0] == X86_REX_B] & ~7) == X86_PUSH);
}

/* False if no register that the probe reads has the argument any more. */
static bool renumber(const struct search *search, uint8_t *argument)
{
	for (uint8_t number = 1; *argument && number <= HEAP_ARGUMENT_LIMIT; number++)
		if (search->held[argument_register(search, number)] == *argument) {
			*argument = number;
			return true;
		}
	return !*argument;
}

/* Pointer authentication signs the return address with hints, which decode as doing nothing. */
static bool may_sign_return(const struct search *search, const uint8_t *code)
{
	uint32_t word;

	if (is_x86(search))
		return false;
	memcpy(&word, code, sizeof(word));
	return (word & 0xffffff1f) == 0xd503231f;
}

/* OPERAND_NONE unless the effect only copies a whole register. */
static uint8_t copied_register(const struct effect *effect)
{
	if (effect->kind != EFFECT_ADD || effect->offset)
		return OPERAND_NONE;
	if (effect->index == OPERAND_NONE)
		return effect->base;
	return effect->base == OPERAND_NONE && !effect->shift &&
			       effect->size_bytes == sizeof(uint64_t)
		       ? effect->index
		       : OPERAND_NONE;
}

/* False if a probe must not come after this instruction. */
static bool pass(struct search *search, const struct instruction *instruction, const uint8_t *code)
{
	const struct instruction_set *set = search->finder->instructions;
	uint32_t written = instruction->clobbered;

	for (const struct effect *effect = instruction->effects;
	     effect < instruction->effects + instruction->effect_count; effect++) {
		/* It may be what hands a freed block to other threads. */
		if (effect->kind == EFFECT_STORE && effect->base != set->arch->stack_pointer)
			return false;
		if (effect->kind == EFFECT_STORE || effect->kind == EFFECT_COMPARE)
			continue;
		search->held[effect->operand] = search->held[copied_register(effect)];
		search->held[OPERAND_NONE] = 0;
		if (effect->operand == set->arch->stack_pointer ||
		    (effect->operand == set->link_register && !is_x86(search)))
			written |= 1U << effect->operand;
	}
	for (int number = 0; number < REGISTER_LIMIT; number++)
		if (written >> number & 1)
			search->held[number] = 0;
	bool moves_return = written >> set->arch->stack_pointer & 1 ||
			    (!is_x86(search) && written >> set->link_register & 1) ||
			    may_sign_return(search, code);

	return (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_PADDING) &&
	       !(search->arguments.size && moves_return);
}

static void find_first_target(void *context, const struct instruction *instruction)
{
	struct search *search = context;

	if (instruction->flow != FLOW_BRANCH && instruction->flow != FLOW_JUMP)
		return;
	if (instruction->target_operand == OPERAND_NONE && instruction->target > search->entry)
		search->first_target = MIN(search->first_target, instruction->target);
}

static void consider(void *context, const struct instruction *instruction)
{
	struct search *search = context;
	const uint8_t *code = object_bytes_at(search->finder->object, instruction->address).data;
	struct heap_arguments here = search->arguments;

	search->is_over |= instruction->address >= search->first_target ||
			   !renumber(search, &here.size) || !renumber(search, &here.count) ||
			   !renumber(search, &here.block) || !renumber(search, &here.result);
	if (search->is_over)
		return;
	if (!is_emulated(search, instruction, code)) {
		search->is_over = !pass(search, instruction, code);
		return;
	}
	search->site = instruction->address;
	search->arguments = here;
	search->is_over = true;
}

uint64_t entry_site_choose(struct exit_finder *finder, struct code_range function,
			   struct heap_arguments *arguments)
{
	struct search search = { finder, function.relative_address, UINT64_MAX,
				 .arguments = *arguments, .site = function.relative_address };

	for (int number = 1; number <= HEAP_ARGUMENT_LIMIT; number++)
		search.held[argument_register(&search, number)] = number;
	exit_finder_decode(finder, function, find_first_target, &search);
	exit_finder_decode(finder, function, consider, &search);
	*arguments = search.arguments;
	return search.site;
}
