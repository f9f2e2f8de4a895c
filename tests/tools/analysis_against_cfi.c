/*
 * analysis_against_cfi [-b] [-v] [-e N] FILE: analyses every Nth instruction that the file's
 * .eh_frame covers, without it, and compares the rule with the one that libdw reads there. -b gives
 * the analysis the functions' bounds, and -v lists what is not right. Prints counts as JSON.
 *
 * Left out are padding, traps, rules that are expressions, and functions with exception tables:
 * those cannot exist without CFI, and their landing pads are reached by no instruction.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>

#include "../unit/support/bare_code.h"
#include "aarch64/analysis.h"
#include "analysis/code.h"
#include "analysis/derive.h"
#include "base/vec.h"
#include "x86_64/analysis.h"

enum verdict {
	RIGHT,
	WRONG,
	REFUSED,
	OTHER_BASE, /* one rule uses the stack pointer and one another register: see the stepper */
	WRONG_REGISTER,
	VERDICT_COUNT,
};

static const char *const verdict_names[] = { "right", "wrong", "refused", "other_base",
					     "wrong_register" };

struct function {
	uint64_t start, end;
	bool has_exceptions;
};

struct comparison {
	struct bare_code code;
	VEC(struct function) functions;
	const struct instruction_set *set;
	struct analysis_scratch *scratch;
	struct code *decoder;
	Dwarf_CFI *cfi;
	bool is_verbose;
	uint64_t stride, seen;
	uint64_t counts[VERDICT_COUNT];
};

static bool function_bounds(const struct code_view *view, uint64_t address, uint64_t *start,
			    uint64_t *end)
{
	const struct comparison *c = (const struct comparison *)view;
	const struct function *functions = c->functions.items;
	size_t after = PARTITION_POINT(i, c->functions.count, functions[i].start <= address);

	if (!after)
		return false;
	*start = functions[after - 1].start;
	*end = functions[after - 1].end;
	return address < *end;
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct function *)a)->start, ((const struct function *)b)->start);
}

/* Compilers write an FDE's range as two 32-bit numbers, the first relative to its own place. */
static void read_functions(struct comparison *c, Elf *elf)
{
	const struct object *object = c->code.object;
	struct object_section section = { 0 };
	Dwarf_CFI_Entry entry, cie;
	Dwarf_Off next, unused;

	object_find_section(object, ".eh_frame", &section);

	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	Elf_Data data = { .d_buf = (void *)section.bytes.data, .d_size = section.bytes.size };

	for (Dwarf_Off at = 0; !dwarf_next_cfi(ident, &data, true, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry) ||
		    dwarf_next_cfi(ident, &data, true, entry.fde.CIE_pointer, &unused, &cie))
			continue;

		struct reader range =
			reader_at(section.bytes, entry.fde.start - section.bytes.data);
		uint64_t start =
			object->base_virtual_address + section.relative_address + range.offset;

		start += (int32_t)reader_u32(&range);
		vec_push(&c->functions, (struct function){ start, start + reader_u32(&range),
							   strchr(cie.cie.augmentation, 'L') });
	}
	vec_sort(&c->functions, compare_functions);
}

/* Where the table says that a register is saved, as an offset from the CFA. */
static bool saved_offset(Dwarf_Frame *frame, int number, int64_t *offset)
{
	Dwarf_Op memory[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, memory, &ops, &count) || !count || count > 2 ||
	    ops[0].atom != DW_OP_call_frame_cfa || ops[count - 1].atom == DW_OP_stack_value)
		return false;
	*offset = count == 2 ? (int64_t)ops[1].number : 0;
	return true;
}

/* Tables are not exact about when a register that is saved also still holds its value. */
static bool is_saved_elsewhere(Dwarf_Frame *frame, int number, struct rule_value found)
{
	int64_t offset;

	return saved_offset(frame, number, &offset) && found.kind == RULE_LOAD &&
	       found.base == RULE_BASE_CFA && found.offset != offset;
}

static enum verdict judge(const struct arch *arch, Dwarf_Frame *frame, const Dwarf_Op *cfa,
			  const struct rule *rule)
{
	if (rule->is_continuation || rule->cfa_is_relative || rule->cfa.kind != RULE_VALUE ||
	    rule->cfa.base != cfa->number)
		return OTHER_BASE;
	if (rule->cfa.offset != (int64_t)cfa->number2 ||
	    is_saved_elsewhere(frame, dwarf_frame_info(frame, NULL, NULL, NULL),
			       rule->return_address))
		return WRONG;
	for (int i = 0; i < arch->register_count; i++)
		if ((arch->callee_saved >> i & 1) &&
		    is_saved_elsewhere(frame, i, rule->registers[i]))
			return WRONG_REGISTER;
	return RIGHT;
}

static void compare_at(struct comparison *c, uint64_t address, bool after_call)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	const struct arch *arch = c->set->arch;
	struct rule rule = { 0 };
	Dwarf_Op *cfa;
	size_t count;

	if (c->seen++ % c->stride || dwarf_cfi_addrframe(c->cfi, address - after_call, &frame) ||
	    dwarf_frame_cfa(frame, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx)
		return;

	enum verdict verdict =
		analysis_derive_rule(c->scratch, c->set, &c->code.view, address, after_call, &rule)
			? judge(arch, frame, cfa, &rule)
			: REFUSED;

	c->counts[verdict]++;
	if (c->is_verbose && verdict != RIGHT)
		fprintf(stderr, "%s %" PRIx64 "%s: table r%d%+d, analysis r%d%+d\n",
			verdict_names[verdict], address, after_call ? " after a call" : "",
			(int)cfa->number, (int)cfa->number2, rule.cfa.base, rule.cfa.offset);
}

static void compare_function(struct comparison *c, const struct function *function)
{
	bool has_fallen_through = true;

	code_open(c->decoder, c->set, &c->code.view, UINT32_MAX);
	for (uint64_t address = function->start; address < function->end;) {
		struct instruction instruction = *code_fetch(c->decoder, address);
		enum flow flow = instruction.flow;

		if (flow != FLOW_TRAP && (flow != FLOW_PADDING || has_fallen_through))
			compare_at(c, address, false);
		address += instruction.size_bytes;
		if (flow == FLOW_CALL)
			compare_at(c, address, true);
		if (flow != FLOW_PADDING)
			has_fallen_through = flow == FLOW_NEXT || flow == FLOW_BRANCH;
	}
}

int main(int argc, char **argv)
{
	CLEANUP(object_unrefp) struct object *object = NULL;
	struct comparison c = { .stride = 1 };
	bool with_bounds = false;

	for (int option; (option = getopt(argc, argv, "bve:")) != -1;) {
		with_bounds |= option == 'b';
		c.is_verbose |= option == 'v';
		if (option == 'e')
			c.stride = strtoull(optarg, NULL, 10) ?: 1;
	}

	if (optind == argc)
		return error_report(error_usage("name an ELF file"));

	struct error *error = open_object_at(argv[optind], &object);

	if (error)
		return error_report(error);
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(open(argv[optind], O_RDONLY), ELF_C_READ_MMAP, NULL);

	c.code = bare_code_of(object);
	c.code.view.function_bounds = with_bounds ? function_bounds : NULL;
	c.set = object->elf_machine == EM_AARCH64 ? &aarch64_instructions : &x86_64_instructions;
	c.scratch = analysis_scratch_create();
	c.decoder = xcalloc(1, sizeof(*c.decoder));
	c.cfi = dwarf_getcfi_elf(elf);
	read_functions(&c, elf);
	vec_for_each(function, &c.functions)
		if (!function->has_exceptions)
			compare_function(&c, function);
	for (int i = 0; i < VERDICT_COUNT; i++)
		printf("%s\"%s\": %" PRIu64, i ? ", " : "{", verdict_names[i], c.counts[i]);
	puts("}");
	dwarf_cfi_end(c.cfi);
	elf_end(elf);
	free(c.decoder);
	analysis_scratch_destroy(c.scratch);
	vec_free(&c.functions);
	return 0;
}
