/*
 * Our reading of call frame information against libdw's. At each row, both are applied to the same
 * made-up registers and stack, and must yield the same caller.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "support/assembled.h"
#include "support/bare_code.h"
#include "support/test.h"
#include "unwind/cfi_program.h"
#include "unwind/machine.h"

enum {
	STACK_ADDRESS = 0x70000000,
	STACK_BYTES = 4 << 20,
};

struct world {
	const struct arch *arch;
	struct registers registers;
	struct unwind_input input;
	uint64_t stack[STACK_BYTES / 8];
};

/* Every value points into the middle of the stack, so that any of them can be followed. */
static uint64_t random_pointer(uint64_t *seed)
{
	return STACK_ADDRESS + STACK_BYTES / 4 + 8ULL * random_below(seed, STACK_BYTES / 32);
}

static struct world *world_create(const struct arch *arch)
{
	struct world *world = xcalloc(1, sizeof(*world));
	uint64_t seed = 1;

	world->arch = arch;
	for (size_t i = 0; i < ARRAY_SIZE(world->stack); i++)
		world->stack[i] = random_pointer(&seed);
	for (size_t i = 0; i < REGISTER_LIMIT; i++)
		world->registers.value[i] = random_pointer(&seed);
	world->input = (struct unwind_input){
		.registers = &world->registers,
		.segments = { { STACK_ADDRESS, { (uint8_t *)world->stack, STACK_BYTES } } },
		.segment_count = 1,
	};
	return world;
}

/* 0 outside the stack. */
static uint64_t load(const struct world *world, uint64_t address)
{
	uint64_t value = 0;

	if (address - STACK_ADDRESS <= STACK_BYTES - 8)
		memcpy(&value, (const char *)world->stack + (address - STACK_ADDRESS), 8);
	return value;
}

static uint64_t register_value(const struct world *world, uint64_t number)
{
	return number == world->arch->pc_dwarf_number ? world->registers.pc
						      : world->registers.value[number];
}

/* Evaluates libdw's operations, which give a place unless they say otherwise or are the CFA's. */
static uint64_t evaluate(const struct world *world, const Dwarf_Op *ops, size_t count, uint64_t cfa)
{
	uint64_t stack[16] = { 0 }, *top = stack + 1;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		/* clang-format off */
		switch (op->atom) {
		case DW_OP_call_frame_cfa:         *++top = cfa; break;
		case DW_OP_lit0 ... DW_OP_lit31:   *++top = op->atom - DW_OP_lit0; break;
		case DW_OP_const1u ... DW_OP_consts: *++top = op->number; break;
		case DW_OP_breg0 ... DW_OP_breg31:
			*++top = register_value(world, op->atom - DW_OP_breg0) + op->number;
			break;
		case DW_OP_bregx:       *++top = register_value(world, op->number) + op->number2; break;
		case DW_OP_regx:        return register_value(world, op->number);
		case DW_OP_stack_value: return *top;
		case DW_OP_deref:       *top = load(world, *top); break;
		case DW_OP_plus_uconst: *top += op->number; break;
		case DW_OP_drop:        top--; break;
		case DW_OP_plus:        top--; top[0] += top[1]; break;
		case DW_OP_minus:       top--; top[0] -= top[1]; break;
		case DW_OP_mul:         top--; top[0] *= top[1]; break;
		case DW_OP_and:         top--; top[0] &= top[1]; break;
		case DW_OP_shl:         top--; top[0] <<= top[1]; break;
		case DW_OP_ge:          top--; top[0] = top[0] >= top[1]; break;
		default:                fail_msg("operation %#x is new to this test", op->atom);
		}
		/* clang-format on */
	}
	return cfa ? load(world, *top) : *top;
}

/* False where libdw says that the register is undefined or unchanged, and sets `is_undefined`. */
static bool libdw_register(const struct world *world, Dwarf_Frame *frame, int number, uint64_t cfa,
			   uint64_t *value, bool *is_undefined)
{
	Dwarf_Op space[3], *ops;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, number, space, &ops, &count), 0);
	*is_undefined = !count && ops;
	*value = count ? evaluate(world, ops, count, cfa) : 0;
	return count;
}

static bool rule_matches(struct world *world, Dwarf_Frame *frame, const struct rule *rule)
{
	const struct arch *arch = world->arch;
	bool is_signal_frame, is_undefined;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	struct frame_registers caller;
	struct machine machine;
	Dwarf_Op *ops;
	size_t count;

	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	uint64_t cfa = evaluate(world, ops, count, 0), value;

	if (!libdw_register(world, frame, return_column, cfa, &value, &is_undefined)) {
		/* To libdw, any scratch register is undefined, even one named to hold the address.
		 */
		if (is_undefined && (return_column == arch->pc_dwarf_number ||
				     return_column == arch->link_register))
			return rule->return_address.kind == RULE_UNDEFINED;
		value = register_value(world, return_column);
	}
	machine_init(&machine, arch, &world->input);
	if (!machine_apply(&machine, rule, &caller))
		return !value;
	if (caller.pc != value || rule->is_signal_frame != is_signal_frame)
		return false;
	for (int i = 0; i < arch->register_count; i++) {
		if (libdw_register(world, frame, i, cfa, &value, &is_undefined)
			    ? caller.value[i] != value
		    : i == arch->stack_pointer ? caller.value[i] != cfa
					       : rule->registers[i].kind > RULE_UNDEFINED)
			return false;
	}
	return true;
}

/* Compares the first and last byte of each row, and every byte that has none. Counts the rows. */
static size_t compare_segment(struct world *world, Dwarf_CFI *cfi, struct cfi_section *section,
			      const struct object_segment *segment)
{
	uint64_t address = segment->relative_address, end;
	size_t row_count = 0;
	struct rule rule;

	for (; address < segment->relative_address + segment->bytes.size; address = end) {
		AUTO_FREE Dwarf_Frame *frame = NULL;

		end = address + 1;
		if (dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
			assert_int_equal(cfi_rule_at(section, world->arch, address, &rule),
					 CFI_NOT_COVERED);
			continue;
		}
		dwarf_frame_info(frame, NULL, &end, NULL);
		for (int is_last = 0; is_last < 2; is_last++) {
			uint64_t pc = world->registers.pc = is_last ? end - 1 : address;

			if (cfi_rule_at(section, world->arch, pc, &rule) != CFI_FOUND ||
			    !rule_matches(world, frame, &rule))
				fail_msg("the rules at %#lx differ", pc);
		}
		row_count++;
	}
	return row_count;
}

static void compare_library(const char *path, bool by_own_index)
{
	CLEANUP(object_unrefp) struct object *object = NULL;
	size_t row_count = 0;

	assert_ok(open_object_at(path, &object));
	AUTO_FREE struct world *world = world_create(
		object->elf_machine == arch_aarch64.elf_machine ? &arch_aarch64 : &arch_x86_64);
	struct cfi_section section = cfi_section_eh_frame(object);

	if (by_own_index)
		section.search_table = (struct bytes){ 0 };
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory((char *)object->file.data, object->file.size);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);

	for (size_t i = 0; i < object->segment_count; i++)
		if (object->segments[i].is_executable)
			row_count += compare_segment(world, cfi, &section, &object->segments[i]);
	print_message("%zu rows of %s\n", row_count, path);
	assert_true(row_count > 10000);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	cfi_section_deinit(&section);
}

TEST(every_row_of_libc_is_as_libdw_reads_it)
{
	compare_library("/usr/lib/x86_64-linux-gnu/libc.so.6", false);
}

TEST(every_row_of_the_cxx_library_is_as_libdw_reads_it)
{
	compare_library("/usr/lib/x86_64-linux-gnu/libstdc++.so.6", false);
}

TEST(every_row_of_libcrypto_is_as_libdw_reads_it)
{
	compare_library("/usr/lib/x86_64-linux-gnu/libcrypto.so.3", false);
}

TEST(every_row_of_aarch64s_libc_is_as_libdw_reads_it)
{
	compare_library("/usr/aarch64-linux-gnu/lib/libc.so.6", false);
}

TEST(our_own_index_finds_the_same_rows_as_the_linkers)
{
	compare_library("/usr/lib/x86_64-linux-gnu/libc.so.6", true);
}

TEST(a_signature_that_takes_in_the_pc_changes_no_rule)
{
	CLEANUP(object_unrefp)
	struct object *object =
		assemble(&arch_aarch64,
			 ".cfi_startproc; .cfi_escape 0x2c; .inst 0xdac1a3fe; str x30, [sp, #-32]!;"
			 ".cfi_def_cfa_offset 32; .cfi_offset 30, -32; pc: brk #0; .cfi_endproc");
	CLEANUP(cfi_section_deinit) struct cfi_section section = cfi_section_eh_frame(object);
	struct rule rule;

	assert_int_equal(
		cfi_rule_at(&section, &arch_aarch64, object->entry_relative_address, &rule),
		CFI_FOUND);
	assert_int_equal(rule.cfa.offset, 32);
	assert_int_equal(rule.return_address.offset, -32);
}
