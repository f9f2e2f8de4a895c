#include "unwind/go_rule.h"

#include "base/vec.h"

enum role {
	ROLE_ORDINARY,
	ROLE_ROOT,
	ROLE_INJECTED,	  /* a signal handler makes it look as if the interrupted code called it */
	ROLE_HANDLER,	  /* a root to Go, but a signal frame lies above it */
	ROLE_CALLED_BY_C, /* it saves C's registers, in places that the table does not give */
};

/* The runtime knows these by numbers that change with each release. Their names do not. */
static const struct special_function {
	const char *name;
	enum role role;
	enum rule_switch stack_switch;
} special_functions[] = {
	{ "runtime.goexit", ROLE_ROOT },
	{ "runtime.mstart", ROLE_ROOT },
	{ "runtime.rt0_go", ROLE_ROOT },
	{ "runtime.asyncPreempt", ROLE_INJECTED },
	{ "runtime.sigpanic", ROLE_INJECTED },
	{ "runtime.sigtramp", ROLE_HANDLER },
	{ "crosscall2", ROLE_CALLED_BY_C },
	{ "runtime.systemstack", .stack_switch = RULE_SWITCH_KEEPS_FRAME },
	{ "runtime.asmcgocall", .stack_switch = RULE_SWITCH_CALLS_C },
	{ "runtime.morestack", .stack_switch = RULE_SWITCH_SAVES_CALLER },
	{ "runtime.mcall", .stack_switch = RULE_SWITCH_SAVES_CALLER },
	{ "runtime.cgocallback", .stack_switch = RULE_SWITCH_CALLS_BACK },
	{ "runtime.clone", .stack_switch = RULE_SWITCH_STARTS_THREAD },
	{ "runtime.execute", .stack_switch = RULE_SWITCH_REPLACES_GOROUTINE },
};

static struct special_function classify(const struct go_table *table,
					const struct go_function *function)
{
	bool has_flags = table->version > GO_TABLE_1_16;

	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++) {
		const struct special_function *special = &special_functions[i];
		bool moves = special->stack_switch &&
			     special->stack_switch != RULE_SWITCH_REPLACES_GOROUTINE;

		/* The wrapper that adapts a function to another calling convention has its name. */
		if (strcmp(function->name, special->name) == 0 &&
		    (!moves || !has_flags || function->flags & GO_FUNCTION_WRITES_SP))
			return *special;
	}
	return (struct special_function){ .role = function->flags & GO_FUNCTION_TOP_FRAME
							  ? ROLE_ROOT
							  : ROLE_ORDINARY };
}

static void describe_frame(const struct arch *arch, int32_t size_bytes, struct rule *rule)
{
	if (arch->link_register == NO_REGISTER) {
		rule->cfa = rule_value_sum(arch->stack_pointer, size_bytes + arch->word_size);
		rule->return_address = rule_value_load(RULE_BASE_CFA, -arch->word_size);
	} else {
		rule->cfa = rule_value_sum(arch->stack_pointer, size_bytes);
		rule->return_address = size_bytes ? rule_value_load(RULE_BASE_CFA, -size_bytes)
						  : rule_value_sum(arch->link_register, 0);
	}
	/* In Go, callers save every register. */
	for (uint32_t left = arch->callee_saved; left; left &= left - 1)
		rule->registers[__builtin_ctz(left)].kind = RULE_UNDEFINED;
}

static void describe_injection(const struct arch *arch, struct rule *rule)
{
	rule->is_signal_frame = true;
	if (arch->link_register != NO_REGISTER) {
		/* The handler pushed the link register to make room for the interrupted pc. */
		rule->registers[arch->link_register] = rule_value_load(RULE_BASE_CFA, 0);
		rule->registers[arch->stack_pointer] = rule_value_sum(RULE_BASE_CFA, 16);
	}
}

bool go_rule_at(const struct go_table *table, const struct arch *arch, uint64_t relative_address,
		struct rule *rule)
{
	struct go_function function;
	uint32_t size_bytes;

	if (!go_table_find(table, relative_address, &function) ||
	    !go_function_sp_delta(table, &function, relative_address, &size_bytes) ||
	    size_bytes > INT32_MAX / 2)
		return false;
	struct special_function special = classify(table, &function);

	if (special.role == ROLE_CALLED_BY_C ||
	    (function.flags & GO_FUNCTION_WRITES_SP && !special.stack_switch &&
	     special.role != ROLE_ROOT))
		return false;
	*rule = (struct rule){ .stack_switch = special.stack_switch };
	describe_frame(arch, (int32_t)size_bytes, rule);
	if (special.role == ROLE_ROOT)
		rule->return_address.kind = RULE_UNDEFINED;
	if (special.role == ROLE_INJECTED)
		describe_injection(arch, rule);
	return true;
}
