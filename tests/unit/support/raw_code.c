#include "raw_code.h"

#include <assert.h>
#include <sys/param.h>

enum {
	BASE_ADDRESS = 0x1000,
	/* Handing out little at a time makes the count of look-ups follow the work done. */
	WINDOW_BYTES = 16,
};

struct raw_code {
	struct code_view view;
	struct bytes bytes;
	uint64_t *lookups;
};

static const uint8_t *bytes_at(const struct code_view *view, uint64_t address, size_t *size)
{
	const struct raw_code *code = (const struct raw_code *)view;
	uint64_t offset = address - BASE_ADDRESS;

	++*code->lookups;
	if (offset >= code->bytes.size)
		return NULL;
	*size = MIN(code->bytes.size - offset, WINDOW_BYTES);
	return code->bytes.data + offset;
}

static bool is_well_formed(const struct arch *arch, struct rule_value value)
{
	return value.kind <= RULE_UNDEFINED ||
	       (value.kind <= RULE_LOAD &&
		(value.base < arch->register_count || value.base == RULE_BASE_CFA));
}

bool analyze_raw_code(const struct arch *arch, struct analysis_scratch *scratch, struct bytes bytes,
		      size_t offset, bool after_call, uint64_t *lookups)
{
	struct raw_code code = { { .bytes_at = bytes_at, .data_at = bytes_at }, bytes, lookups };
	uint64_t address = BASE_ADDRESS + offset;
	struct rule rule;

	if (!analysis_derive_rule(scratch, arch->instructions, &code.view, address, after_call,
				  &rule))
		return false;
	assert(!after_call || arch->follows_call(&code.view, address));
	assert(rule.cfa.kind >= RULE_VALUE && rule.cfa.base != RULE_BASE_CFA);
	assert(rule.return_address.kind >= RULE_VALUE && !rule.is_signal_frame);
	assert(!after_call || rule.return_address.base != arch->link_register);
	assert(is_well_formed(arch, rule.cfa) && is_well_formed(arch, rule.return_address));
	for (int i = 0; i < REGISTER_LIMIT; i++)
		assert(is_well_formed(arch, rule.registers[i]));
	return true;
}
