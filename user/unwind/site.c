#include "unwind/site.h"

#include "analysis/prologue.h"

static bool compact_slot(const struct rule_value *value, int32_t return_offset, int8_t *slot)
{
	int64_t distance = (int64_t)value->offset - return_offset;

	if (value->kind == RULE_SAME || value->kind == RULE_UNDEFINED) {
		*slot = value->kind == RULE_SAME ? SLOT_SAME : SLOT_LOST;
		return true;
	}
	*slot = (int8_t)(distance / SLOT_BYTES);
	return rule_value_is_saved(value) && (int64_t)*slot * SLOT_BYTES == distance &&
	       *slot != SLOT_SAME && *slot != SLOT_LOST;
}

static bool compact(struct site *site, const struct arch *arch, const struct rule *rule)
{
	const struct rule_value *return_address = &rule->return_address;
	bool by_link = return_address->kind == RULE_VALUE &&
		       return_address->base == arch->link_register && !return_address->offset;
	size_t slot_count = 1;

	if (arch->word_size != SLOT_BYTES || rule->is_signal_frame || rule->is_continuation ||
	    rule->cfa_is_relative || rule->stack_switch || rule->cfa.kind != RULE_VALUE ||
	    (rule->cfa.base != arch->stack_pointer && rule->cfa.base != arch->frame_pointer) ||
	    !(by_link || rule_value_is_saved(return_address)) ||
	    return_address->offset != (int16_t)return_address->offset)
		return false;
	for (uint8_t i = 0; i < arch->register_count; i++) {
		const struct rule_value *value = &rule->registers[i];

		if (i == arch->frame_pointer || site_slot_registers(arch) >> i & 1) {
			size_t slot = i == arch->frame_pointer ? 0 : slot_count++;

			if (!compact_slot(value, return_address->offset, &site->slots[slot]))
				return false;
		} else if (value->kind > RULE_UNDEFINED && i != arch->link_register) {
			return false;
		}
	}
	site->cfa_base = rule->cfa.base;
	site->cfa_offset = rule->cfa.offset;
	site->return_offset = (int16_t)return_address->offset;
	site->flags |= by_link ? SITE_RETURNS_BY_LINK : 0;
	return true;
}

static struct rule_value expand_slot(const struct site *site, size_t index)
{
	int8_t slot = site->slots[index];

	if (slot == SLOT_SAME || slot == SLOT_LOST)
		return (struct rule_value){ .kind = slot == SLOT_SAME ? RULE_SAME
								      : RULE_UNDEFINED };
	return rule_value_load(RULE_BASE_CFA, site->return_offset + slot * SLOT_BYTES);
}

void site_expand(const struct site *site, const struct arch *arch, struct rule *rule)
{
	size_t slot = 1;

	*rule = (struct rule){
		.cfa = rule_value_sum(site->cfa_base, site->cfa_offset),
		.return_address = site->flags & SITE_RETURNS_BY_LINK
					  ? rule_value_sum(arch->link_register, 0)
					  : rule_value_load(RULE_BASE_CFA, site->return_offset),
	};
	rule->registers[arch->frame_pointer] = expand_slot(site, 0);
	for (uint32_t left = site_slot_registers(arch); left; left &= left - 1)
		rule->registers[__builtin_ctz(left)] = expand_slot(site, slot++);
}

void site_set_rule(struct site *site, const struct arch *arch, const struct rule *rule)
{
	if (rule->return_address.kind == RULE_UNDEFINED)
		site->form = SITE_ROOT;
	else
		site->form = compact(site, arch, rule) ? SITE_COMPACT : SITE_FULL;
}

/*
 * A table that puts the return address above the frame has left some of the frame out, as that of
 * glibc's lazy binding does on aarch64. It yields the right caller, but then a wrong one.
 */
static bool misplaces_frame(const struct arch *arch, const struct rule *rule)
{
	return rule->cfa.kind == RULE_VALUE && rule->cfa.base == arch->stack_pointer &&
	       rule->registers[arch->stack_pointer].kind == RULE_SAME && !rule->is_signal_frame &&
	       rule_value_is_saved(&rule->return_address) && rule->return_address.offset >= 0;
}

/* Why a frame may have this return address, if it may. */
static unsigned int return_target_flag(const struct arch *arch, struct unwind_tables *tables,
				       uint64_t address)
{
	const struct code_view *code = unwind_tables_code(tables, false);
	struct cfi_function function;

	if (arch->follows_call(code, address))
		return SITE_IS_RETURN_TARGET;

	bool is_covered = unwind_tables_function_at(tables, address, &function);

	if ((is_covered && function.start == address) || arch->takes_address(code, address))
		return SITE_IS_ENTRY;
	return is_covered && function.has_landing_pads ? SITE_MAY_CATCH : 0;
}

/* For code that no table covers. */
static void describe_by_code(struct site *site, struct rule *rule, const struct arch *arch,
			     struct unwind_tables *tables, struct analysis_scratch *scratch,
			     uint64_t address, unsigned int kind)
{
	const struct code_view *code = unwind_tables_code(tables, true);
	bool after_call = (kind & SITE_KIND_MASK) == SITE_RETURN;
	struct prologue prologue = prologue_before(arch, code, address);
	bool is_presumable = prologue.is_adjoining && unwind_tables_keep_frame_pointers(tables);

	if (prologue.is_near && !code->table_rule(code, prologue.address, rule))
		site->flags |= SITE_HAS_FRAME_RECORD;
	if (after_call && arch->starts_thread && arch->starts_thread(code, address, true)) {
		site->form = SITE_ROOT;
		return;
	}
	if (!(kind & SITE_SECOND_OPINION)) {
		/* The walk knows the loader's entry by its stack pointer, with no costly proof. */
		if (unwind_tables_at_entry(tables, address - after_call)) {
			site->flags |= SITE_IS_PRESUMED;
			return;
		}
		if (is_presumable &&
		    prologue_rule(arch, code, prologue.address, address, after_call, rule) &&
		    compact(site, arch, rule)) {
			site->form = SITE_COMPACT;
			site->flags |= prologue.is_underway ? 0 : SITE_IS_PRESUMED;
			return;
		}
	}
	if (arch->instructions &&
	    analysis_derive_rule(scratch, arch->instructions, code, address,
				 after_call | (is_presumable && after_call ? ANALYSIS_BRIEF : 0),
				 rule))
		site_set_rule(site, arch, rule);
}

void site_describe(struct site *site, struct rule *rule, const struct arch *arch,
		   struct unwind_tables *tables, struct analysis_scratch *scratch,
		   uint64_t relative_address, unsigned int kind)
{
	bool after_call = (kind & SITE_KIND_MASK) == SITE_RETURN;
	const struct code_view *code = unwind_tables_code(tables, false);
	uint64_t address = relative_address;

	*site = (struct site){ 0 };
	if ((kind & SITE_KIND_MASK) == SITE_SYSTEM_CALL)
		address -= arch->system_call_before(code, address);
	if (address != relative_address)
		site->flags |= SITE_AFTER_SYSTEM_CALL;
	if (arch->signal_rule && arch->signal_rule(code, address, rule)) {
		site->flags |= SITE_IS_RETURN_TARGET | SITE_IS_TRAMPOLINE | SITE_HAS_TABLE;
		site->form = SITE_FULL;
		return;
	}
	const uint8_t *before = code_view_bytes(code, address - 1, 1);

	if (before && *before == X86_INT3)
		site->flags |= SITE_AFTER_INT3;
	if (after_call)
		site->flags |= return_target_flag(arch, tables, address);
	else if (arch->starts_thread && arch->starts_thread(code, relative_address, false))
		site->flags |= SITE_STARTS_THREAD;

	/* A call may end its function, so a return address may belong to the next one. */
	enum cfi_answer answer = unwind_tables_rule(tables, address - after_call, rule);

	if (answer == CFI_NOT_COVERED) {
		describe_by_code(site, rule, arch, tables, scratch, address, kind);
	} else if (answer == CFI_FOUND && !(kind & SITE_SECOND_OPINION) &&
		   !misplaces_frame(arch, rule)) {
		site->flags |= SITE_HAS_TABLE;
		site_set_rule(site, arch, rule);
		/* Return addresses into these are planted, as Go does for each goroutine's root. */
		if (rule->is_signal_frame || site->form == SITE_ROOT)
			site->flags |= SITE_IS_RETURN_TARGET;
	} else if (arch->instructions && analysis_derive_rule(scratch, arch->instructions, code,
							      address, after_call, rule)) {
		site_set_rule(site, arch, rule);
	} else {
		site->form = SITE_DAMAGED;
	}
}
