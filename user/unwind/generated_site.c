#include "unwind/generated_site.h"

#include <sys/param.h>

#include "unwind/walk.h"

enum {
	GENERATED_SERIAL = UINT32_MAX,
	IDENTITY_BYTES = 64,
	SEAM_BYTES = 2 * INSTRUCTION_LIMIT_BYTES,
	READ_LIMIT = 256,
	/* A caller's bytes are not read for each sample, but once in each spell of this length. */
	SPELL_NS = 100000000,
	LAST_SPELL_COUNT = 4,
};

struct memory_view {
	struct code_view code; /* first, so that a callback can find the rest */
	const struct unwind_input *input;
	struct unwinder *unwinder;
	size_t read_count;
	uint8_t seams[READ_LIMIT][SEAM_BYTES];
};

/* Copies as many bytes as are there, from two pages at the most. */
static size_t read_across_pages(const struct unwind_input *input, uint64_t address, uint8_t *out,
				size_t size)
{
	size_t done = 0;

	for (int page = 0; page < 2 && done < size; page++) {
		struct bytes bytes = input->read_memory(input->context, address + done);
		size_t count = MIN(bytes.size, size - done);

		if (count)
			memcpy(out + done, bytes.data, count);
		done += count;
	}
	return done;
}

static const uint8_t *view_bytes_at(const struct code_view *code, uint64_t address, size_t *size)
{
	struct memory_view *view = (struct memory_view *)code;

	if (!find_region(view->input, NULL, address) || view->read_count == READ_LIMIT)
		return NULL;

	struct bytes bytes = view->input->read_memory(view->input->context, address);
	uint8_t *seam = view->seams[view->read_count++];

	if (bytes.size < INSTRUCTION_LIMIT_BYTES)
		bytes = (struct bytes){ seam,
					read_across_pages(view->input, address, seam, SEAM_BYTES) };
	*size = bytes.size;
	return bytes.size ? bytes.data : NULL;
}

static bool view_table_rule(const struct code_view *code, uint64_t address, struct rule *rule)
{
	const struct memory_view *view = (const struct memory_view *)code;
	const struct code_region *region = find_region(view->input, NULL, address);

	return region && region->object &&
	       unwinder_table_rule(view->unwinder, region->object, address - region->bias, rule);
}

/* What is merely left in a register at an exit was not saved for the caller. */
static struct rule *keep_saved_registers(const struct arch *arch, struct rule *rule)
{
	for (uint8_t i = 0; i < arch->register_count; i++) {
		struct rule_value *value = &rule->registers[i];

		if (value->kind > RULE_UNDEFINED &&
		    !(arch->callee_saved >> i & 1 && rule_value_is_saved(value)))
			value->kind = RULE_UNDEFINED;
	}
	return rule;
}

static uint64_t key_of(struct bytes identity, uint64_t runtime_address, enum site_kind kind)
{
	return (hash_bytes(identity.data, identity.size) ^ runtime_address) << SITE_KIND_BITS |
	       kind;
}

/* `code` is what was at the address. */
static struct site site_of_code(struct unwinder *unwinder, const struct unwind_input *input,
				uint64_t runtime_address, enum site_kind kind, struct bytes code)
{
	uint64_t key = key_of(code, runtime_address, kind);
	size_t size = MIN(code.size, IDENTITY_BYTES);
	uint8_t now[IDENTITY_BYTES];
	union site_words cached;
	struct site site;
	struct rule rule;

	if (site_cache_find(unwinder->cache, key, GENERATED_SERIAL, &cached))
		return cached.site;
	site = (struct site){ key, GENERATED_SERIAL, .form = SITE_NO_RULE };
	/* The code may have been replaced since the sample. */
	if (read_across_pages(input, runtime_address, now, size) < size ||
	    memcmp(now, code.data, size) != 0 || !unwinder->scratch)
		return site;

	struct memory_view view = {
		{ .bytes_at = view_bytes_at, .table_rule = view_table_rule, .is_generated = true },
		input,
		unwinder
	};

	if (analysis_derive_rule(unwinder->scratch, unwinder->arch->instructions, &view.code,
				 runtime_address, kind == SITE_RETURN, &rule))
		site_set_rule(&site, unwinder->arch, keep_saved_registers(unwinder->arch, &rule));
	site_cache_put(unwinder->cache, &site, unwinder->arch, &rule);
	return site;
}

/* For the site that the program had at the address, `age` spells before the sample's. */
static uint64_t key_in_spell(const struct unwind_input *input, uint64_t runtime_address,
			     enum site_kind kind, uint64_t age)
{
	uint64_t spell[] = { input->program, input->time_ns / SPELL_NS - age };

	return key_of((struct bytes){ (const uint8_t *)spell, sizeof(spell) }, runtime_address,
		      kind);
}

struct site generated_site(struct unwinder *unwinder, const struct unwind_input *input,
			   uint64_t runtime_address, enum site_kind kind)
{
	const struct site none = { .form = SITE_NO_RULE };
	uint64_t key = key_in_spell(input, runtime_address, kind, 0);
	uint8_t now[IDENTITY_BYTES];
	union site_words cached;
	struct site site;

	if (!input->read_memory || input->is_32_bit)
		return none;
	if (runtime_address == input->registers->pc && input->next_code.size)
		return site_of_code(unwinder, input, runtime_address, kind, input->next_code);
	if (site_cache_find(unwinder->cache, key, GENERATED_SERIAL, &cached))
		return cached.site;

	struct bytes code = { now, read_across_pages(input, runtime_address, now, sizeof(now)) };

	if (code.size) {
		site = site_of_code(unwinder, input, runtime_address, kind, code);
		site.key = key;
		site_cache_put(unwinder->cache, &site, unwinder->arch, NULL);
		return site;
	}
	/* The last samples of a process are unwound after it has gone. */
	for (uint64_t age = 1; age <= LAST_SPELL_COUNT; age++)
		if (site_cache_find(unwinder->cache,
				    key_in_spell(input, runtime_address, kind, age),
				    GENERATED_SERIAL, &cached))
			return cached.site;
	return none;
}
