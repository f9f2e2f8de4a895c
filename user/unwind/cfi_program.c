#include "unwind/cfi_program.h"

#include <dwarf.h>

enum {
	/* Compilers nest DW_CFA_remember_state once; assembly macros do so a little deeper. */
	REMEMBERED_LIMIT = 8,
	OPERAND_MASK = 0x3f,
	NEGATE_RA_STATE_WITH_PC = 0x2c, /* aarch64's, and newer than dwarf.h */
	/* Stands for any register that is not tracked, such as a vector register. */
	UNTRACKED = REGISTER_LIMIT,
};

struct row {
	/* DW_CFA_def_cfa_register after an expression goes back to the offset from before it. */
	struct rule_value cfa_sum, cfa_expression;
	struct rule_value columns[REGISTER_LIMIT + 1];
};

struct program {
	const struct cfi_section *section;
	const struct cfi_function *function;
	const struct arch *arch;
	struct reader reader;
	uint64_t location;
	struct row row, initial;
	struct rule_value untracked;
	size_t remembered_count;
	struct row *remembered;
};

static int32_t narrow(struct program *program, int64_t value)
{
	if (value != (int32_t)value)
		reader_fail(&program->reader);
	return (int32_t)value;
}

static int32_t read_unsigned(struct program *program)
{
	return narrow(program, reader_uleb128(&program->reader));
}

static int32_t read_signed(struct program *program)
{
	return narrow(program, reader_sleb128(&program->reader));
}

static int32_t scaled(struct program *program, int64_t factor)
{
	return narrow(program, factor * narrow(program, program->function->data_alignment));
}

static uint8_t register_of(const struct program *program, uint64_t number)
{
	return number < program->arch->register_count ? number : UNTRACKED;
}

static uint8_t read_register(struct program *program)
{
	return register_of(program, reader_uleb128(&program->reader));
}

static struct rule_value *column(struct program *program, struct row *row, uint64_t number)
{
	return number < ARRAY_SIZE(row->columns) ? &row->columns[number] : &program->untracked;
}

/* Recognises "register + offset", optionally followed by a load and then by an addition. */
static bool simplify(const struct program *program, struct bytes code, struct rule_value *value)
{
	struct reader reader = { .bytes = code };
	uint8_t base = reader_u8(&reader) - DW_OP_breg0;
	int64_t offset = reader_sleb128(&reader);
	uint64_t addend = 0;
	bool loads = reader_left(&reader);

	if (loads && reader_u8(&reader) != DW_OP_deref)
		return false;
	if (reader_left(&reader)) {
		if (reader_u8(&reader) != DW_OP_plus_uconst)
			return false;
		addend = reader_uleb128(&reader);
	}
	*value = (struct rule_value){ loads ? RULE_LOAD : RULE_VALUE, base, offset, addend };
	return !reader.failed && !reader_left(&reader) && base < program->arch->register_count &&
	       offset == (int32_t)offset && addend <= INT32_MAX;
}

static struct rule_value read_expression(struct program *program, bool yields_address)
{
	int32_t size = read_unsigned(program);
	int32_t offset = narrow(program, program->reader.offset);
	struct rule_value simple;

	if (simplify(program, reader_take(&program->reader, size), &simple)) {
		if (!yields_address)
			return simple;
		if (simple.kind == RULE_VALUE)
			return rule_value_load(simple.base, simple.offset);
	}
	return (struct rule_value){ .kind = yields_address ? RULE_LOAD_EXPRESSION : RULE_EXPRESSION,
				    .offset = offset,
				    .addend = size };
}

static void set_column(struct program *program, uint8_t opcode, uint64_t number)
{
	struct rule_value *value = column(program, &program->row, number);

	switch (opcode) {
	case DW_CFA_offset_extended:
		*value = rule_value_load(RULE_BASE_CFA, scaled(program, read_unsigned(program)));
		break;
	case DW_CFA_offset_extended_sf:
		*value = rule_value_load(RULE_BASE_CFA, scaled(program, read_signed(program)));
		break;
	case DW_CFA_GNU_negative_offset_extended:
		*value = rule_value_load(RULE_BASE_CFA,
					 scaled(program, -(int64_t)read_unsigned(program)));
		break;
	case DW_CFA_val_offset:
		*value = rule_value_sum(RULE_BASE_CFA, scaled(program, read_unsigned(program)));
		break;
	case DW_CFA_val_offset_sf:
		*value = rule_value_sum(RULE_BASE_CFA, scaled(program, read_signed(program)));
		break;
	case DW_CFA_register:
		*value = rule_value_sum(read_register(program), 0);
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		*value = read_expression(program, opcode == DW_CFA_expression);
		break;
	case DW_CFA_restore_extended:
		*value = *column(program, &program->initial, number);
		break;
	case DW_CFA_undefined:
		*value = (struct rule_value){ .kind = RULE_UNDEFINED };
		break;
	case DW_CFA_same_value:
		*value = (struct rule_value){ .kind = RULE_SAME };
		break;
	default:
		reader_fail(&program->reader);
	}
}

static void set_cfa(struct program *program, uint8_t opcode)
{
	struct row *row = &program->row;

	if (opcode == DW_CFA_def_cfa_expression) {
		row->cfa_expression = read_expression(program, false);
		return;
	}
	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
		row->cfa_sum = rule_value_sum(read_register(program), row->cfa_sum.offset);
		row->cfa_expression.kind = RULE_SAME;
	}
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		row->cfa_sum.offset = read_unsigned(program);
	else if (opcode != DW_CFA_def_cfa_register)
		row->cfa_sum.offset = scaled(program, read_signed(program));
}

static void advance(struct program *program, uint64_t units)
{
	program->location += units * program->function->code_alignment;
}

static void run_extended(struct program *program, uint8_t opcode)
{
	struct reader *reader = &program->reader;

	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped anyway */
	case NEGATE_RA_STATE_WITH_PC:
		break;
	case DW_CFA_GNU_args_size:
		reader_uleb128(reader);
		break;
	case DW_CFA_set_loc:
		program->location = cfi_section_read_address(program->section, reader,
							     program->function->pointer_encoding);
		break;
	case DW_CFA_advance_loc1:
		advance(program, reader_u8(reader));
		break;
	case DW_CFA_advance_loc2:
		advance(program, reader_u16(reader));
		break;
	case DW_CFA_advance_loc4:
		advance(program, reader_u32(reader));
		break;
	case DW_CFA_remember_state:
		if (program->remembered_count == REMEMBERED_LIMIT)
			reader_fail(reader);
		else
			program->remembered[program->remembered_count++] = program->row;
		break;
	case DW_CFA_restore_state:
		if (program->remembered_count)
			program->row = program->remembered[--program->remembered_count];
		else
			reader_fail(reader);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_def_cfa_expression:
		set_cfa(program, opcode);
		break;
	default:
		set_column(program, opcode, reader_uleb128(reader));
	}
}

static bool run(struct program *program, struct reader instructions, uint64_t address)
{
	program->reader = instructions;
	while (reader_left(&program->reader) && program->location <= address) {
		uint8_t opcode = reader_u8(&program->reader), operand = opcode & OPERAND_MASK;

		switch (opcode & ~OPERAND_MASK) {
		case DW_CFA_advance_loc:
			advance(program, operand);
			break;
		case DW_CFA_offset:
			set_column(program, DW_CFA_offset_extended, operand);
			break;
		case DW_CFA_restore:
			set_column(program, DW_CFA_restore_extended, operand);
			break;
		default:
			run_extended(program, opcode);
		}
	}
	return !program->reader.failed;
}

static bool make_rule(struct program *program, struct rule *rule)
{
	const struct row *row = &program->row;
	uint64_t return_column = program->function->return_address_column;

	if (return_column >= ARRAY_SIZE(row->columns))
		return false;
	*rule = (struct rule){
		.cfa = row->cfa_expression.kind == RULE_SAME ? row->cfa_sum : row->cfa_expression,
		.return_address = row->columns[return_column],
		.is_signal_frame = program->function->is_signal_frame,
		.expressions = program->section->bytes.data,
	};
	memcpy(rule->registers, row->columns,
	       program->arch->register_count * sizeof(rule->registers[0]));
	if (rule->return_address.kind == RULE_SAME)
		rule->return_address = rule_value_sum(register_of(program, return_column), 0);
	return rule->cfa.kind != RULE_SAME;
}

enum cfi_answer cfi_rule_at(struct cfi_section *section, const struct arch *arch,
			    uint64_t relative_address, struct rule *rule)
{
	struct cfi_function function;
	enum cfi_answer answer = cfi_section_find(section, relative_address, &function);

	if (answer != CFI_FOUND)
		return answer;
	struct row remembered[REMEMBERED_LIMIT];
	struct program program = { .section = section,
				   .function = &function,
				   .arch = arch,
				   .location = function.start,
				   .remembered = remembered };

	if (!run(&program, function.initial_instructions, relative_address))
		return CFI_DAMAGED;
	program.initial = program.row;
	if (!run(&program, function.instructions, relative_address) || !make_rule(&program, rule))
		return CFI_DAMAGED;
	return CFI_FOUND;
}
