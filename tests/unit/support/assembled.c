#include "assembled.h"

#include <sys/mman.h>

#include "bare_code.h"
#include "test.h"

struct object *assemble(const struct arch *arch, const char *source)
{
	AUTO_CLOSE int output = memfd_create("assembled", 0);
	AUTO_FREE char *command = xasprintf(
		"clang --target=%s-linux-gnu %s -x assembler - -nostdlib -static -fuse-ld=lld "
		"-Wl,-e,pc,-z,separate-loadable-segments -o - >&%d",
		arch->name, arch == &arch_aarch64 ? "-march=armv8.5-a+sve" : "", output);
	FILE *clang = popen(command, "w"); /* NOLINT(cert-env33-c): the command is fixed */
	struct object *object = NULL;

	assert_non_null(clang);
	fprintf(clang, "%s.globl pc\n.p2align 4\n%s\n",
		arch == &arch_x86_64 ? ".intel_syntax noprefix\n" : "", source);
	assert_int_equal(pclose(clang), 0);
	assert_ok(object_open(output, "assembled", &object));
	return object;
}

static uint64_t entry_of(const struct object *object)
{
	return object->base_virtual_address + object->entry_relative_address;
}

static bool whole_text(const struct code_view *view, uint64_t address, uint64_t *start,
		       uint64_t *end)
{
	const struct object *object = ((const struct bare_code *)view)->object;
	struct object_section text;

	assert_true(object_find_section(object, ".text", &text));
	*start = object->base_virtual_address + text.relative_address;
	*end = *start + text.bytes.size;
	return address >= *start && address < *end;
}

static bool halts_have_frames(const struct code_view *view, uint64_t address, struct rule *rule)
{
	const uint8_t *code = code_view_bytes(view, address, 1);

	*rule = (struct rule){ .cfa = rule_value_sum(X86_RSP, 48),
			       .return_address = rule_value_load(RULE_BASE_CFA, -8),
			       .registers[X86_RBX] = rule_value_load(RULE_BASE_CFA, -16) };
	return code && *code == 0xf4;
}

static void print_register(FILE *out, const struct arch *arch, uint8_t number)
{
	static const char *const x86_names[] = { "rax", "rdx", "rcx", "rbx",
						 "rsi", "rdi", "rbp", "rsp" };

	if (number == RULE_BASE_CFA)
		fputs("cfa", out);
	else if (arch == &arch_x86_64 && number < ARRAY_SIZE(x86_names))
		fputs(x86_names[number], out);
	else if (number == ARM64_SP)
		fputs("sp", out);
	else
		fprintf(out, "%c%d", arch == &arch_x86_64 ? 'r' : 'x', number);
}

static void print_value(FILE *out, const struct arch *arch, struct rule_value value)
{
	if (value.kind == RULE_UNDEFINED) {
		fputs("=lost", out);
		return;
	}
	fputs(value.kind == RULE_LOAD ? "=[" : "=", out);
	print_register(out, arch, value.base);
	if (value.offset)
		fprintf(out, "%+d", value.offset);
	if (value.kind == RULE_LOAD)
		fputc(']', out);
	if (value.addend)
		fprintf(out, "%+d", value.addend);
}

static void print_rule(FILE *out, const struct arch *arch, const struct rule *rule)
{
	fputs("cfa", out);
	print_value(out, arch, rule->cfa);
	if (rule->cfa_is_relative) {
		fputc('+', out);
		print_register(out, arch, arch->stack_pointer);
	}
	fputs(rule->is_continuation ? " pc" : " ra", out);
	print_value(out, arch, rule->return_address);
	for (uint8_t i = 0; i < arch->register_count; i++) {
		if (!(arch->callee_saved >> i & 1) || rule->registers[i].kind == RULE_SAME)
			continue;
		fputc(' ', out);
		print_register(out, arch, i);
		print_value(out, arch, rule->registers[i]);
	}
}

void assert_rule(const struct arch *arch, unsigned int options, const char *source,
		 const char *expected)
{
	struct object *object = assemble(arch, source);
	struct analysis_scratch *scratch = analysis_scratch_create();
	struct bare_code code = bare_code_of(object);
	char text[512] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	struct rule rule;

	code.view.function_bounds = options & WITH_SYMBOL ? whole_text : NULL;
	code.view.table_rule = options & WITH_TABLE ? halts_have_frames : NULL;
	if (analysis_derive_rule(scratch, arch->instructions, &code.view, entry_of(object),
				 options & AFTER_CALL, &rule))
		print_rule(out, arch, &rule);
	else
		fputs("none", out);
	fclose(out);
	analysis_scratch_destroy(scratch);
	object_unref(object);
	if (strcmp(text, expected) != 0)
		fail_msg("%s\n  gives    %s\n  expected %s", source, text, expected);
}

bool assembled_follows_call(const struct arch *arch, const char *source)
{
	CLEANUP(object_unrefp) struct object *object = assemble(arch, source);
	struct bare_code code = bare_code_of(object);

	return arch->follows_call(&code.view, entry_of(object));
}
