#include "unwind/machine.h"

#include "unwind/expression.h"

void machine_init(struct machine *machine, const struct arch *arch,
		  const struct unwind_input *input)
{
	static const uint8_t i386_places[] = { X86_RAX, X86_RCX, X86_RDX, X86_RBX,
					       X86_RSP, X86_RBP, X86_RSI, X86_RDI };
	struct frame_registers *registers = &machine->registers;

	machine->arch = arch;
	machine->input = input;
	registers->pc = input->registers->pc;
	registers->known = UINT32_MAX >> (REGISTER_LIMIT - arch->register_count);
	memcpy(registers->value, input->registers->value, sizeof(registers->value));
	if (arch == &arch_i386)
		for (size_t i = 0; i < ARRAY_SIZE(i386_places); i++)
			registers->value[i] = (uint32_t)input->registers->value[i386_places[i]];
}

const struct stack_segment *machine_segment(const struct machine *machine, uint64_t runtime_address,
					    size_t size)
{
	const struct unwind_input *input = machine->input;

	for (size_t i = 0; i < input->segment_count; i++)
		if (segment_holds(&input->segments[i], runtime_address, size))
			return &input->segments[i];
	return NULL;
}

/* Whether an address lies between two runs of what looks like one stack. */
static bool is_in_hole(const struct unwind_input *input, uint64_t runtime_address)
{
	enum {
		HOLE_LIMIT_BYTES = 1 << 20
	};

	for (size_t i = 1; i < input->segment_count; i++) {
		const struct stack_segment *below = &input->segments[i - 1];
		uint64_t start = below->runtime_address + below->bytes.size;
		uint64_t size = input->segments[i].runtime_address - start;

		if (size <= HOLE_LIMIT_BYTES && runtime_address - start < size)
			return true;
	}
	return false;
}

static enum unwind_stop reason_for_lack(const struct machine *machine, uint64_t runtime_address)
{
	const struct unwind_input *input = machine->input;

	if (is_in_hole(input, runtime_address))
		return UNWIND_ABSENT_PAGE;
	if (!input->is_whole)
		return UNWIND_STACK_CUT;
	/* A copy begins at the stack pointer, unless the kernel is just then moving that page. */
	uint64_t sp =
		input->registers->value[machine->arch == &arch_i386 ? X86_RSP
								    : machine->arch->stack_pointer];

	return machine_segment(machine, sp, 1) ? UNWIND_UNKNOWN_STACK : UNWIND_ABSENT_PAGE;
}

bool machine_read(struct machine *machine, uint64_t runtime_address, size_t size, uint64_t *value)
{
	const struct stack_segment *segment = machine_segment(machine, runtime_address, size);

	if (!segment)
		return machine_fail(machine, reason_for_lack(machine, runtime_address));
	const uint8_t *bytes = segment->bytes.data + (runtime_address - segment->runtime_address);

	*value = 0;
	if (size == sizeof(*value))
		memcpy(value, bytes, sizeof(*value)); /* the usual size needs no call */
	else
		memcpy(value, bytes, size);
	return true;
}

/* `cfa` is NULL while the CFA itself is being found. */
static bool evaluate(struct machine *machine, const struct rule *rule,
		     const struct rule_value *value, const uint64_t *cfa, uint64_t *result)
{
	size_t word_size = machine->arch->word_size;

	switch (value->kind) {
	case RULE_VALUE:
	case RULE_LOAD:
		if (value->base == RULE_BASE_CFA && cfa)
			*result = *cfa;
		else if (!machine_register(machine, value->base, result))
			return false;
		*result += value->offset;
		if (value->kind == RULE_VALUE)
			return true;
		if (!machine_read(machine, *result, word_size, result))
			return false;
		*result += value->addend;
		return true;
	case RULE_EXPRESSION:
	case RULE_LOAD_EXPRESSION: {
		struct bytes code = { rule->expressions + value->offset, value->addend };

		return expression_evaluate(machine, code, cfa, result) &&
		       (value->kind == RULE_EXPRESSION ||
			machine_read(machine, *result, word_size, result));
	}
	default:
		return machine_fail(machine, UNWIND_LOST_REGISTER);
	}
}

bool machine_apply(struct machine *machine, const struct rule *rule, struct frame_registers *caller)
{
	const struct arch *arch = machine->arch;
	uint8_t stack_pointer = arch->stack_pointer;
	uint64_t cfa;

	*caller = machine->registers;
	if (!evaluate(machine, rule, &rule->cfa, NULL, &cfa))
		return false;
	if (rule->cfa_is_relative)
		cfa += machine->registers.value[stack_pointer];
	if (!evaluate(machine, rule, &rule->return_address, &cfa, &caller->pc))
		return false;
	for (uint8_t i = 0; i < arch->register_count; i++) {
		if (rule->registers[i].kind == RULE_SAME)
			continue;
		if (evaluate(machine, rule, &rule->registers[i], &cfa, &caller->value[i]))
			caller->known |= 1U << i;
		else
			caller->known &= ~(1U << i);
	}
	if (rule->registers[stack_pointer].kind <= RULE_UNDEFINED) {
		caller->value[stack_pointer] = cfa;
		caller->known |= 1U << stack_pointer;
	}
	if (!rule->is_signal_frame && !rule->is_continuation) {
		/* A register gives a return address once: used again, it would repeat a frame. */
		if (rule->return_address.kind == RULE_VALUE &&
		    rule->return_address.base < REGISTER_LIMIT &&
		    rule->registers[rule->return_address.base].kind == RULE_SAME)
			caller->known &= ~(1U << rule->return_address.base);
		if (arch->link_register != NO_REGISTER)
			caller->known &= ~(1U << arch->link_register);
	}
	return caller->known >> stack_pointer & 1 || machine_fail(machine, UNWIND_LOST_REGISTER);
}
