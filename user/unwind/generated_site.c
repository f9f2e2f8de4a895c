#include "unwind/generated_site.h"

#include <sys/param.h>

#include "unwind/walk.h"

enum {
	GENERATED_SERIAL = UINT32_MAX,
	IDENTITY_BYTES = 64,
	SEAM_BYTES = 2 * INSTRUCTION_LIMIT_BYTES,
	READ_LIMIT = 256,
};

struct memory_view {
	struct code_view code; /* first, so that a callback can find the rest */
	const struct unwind_input *input;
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
	const struct code_region *region = find_region(view->input, NULL, address);

	if (!region || !region->is_generated || view->read_count == READ_LIMIT)
		return NULL;

	struct bytes bytes = view->input->read_memory(view->input->context, address);
	uint8_t *seam = view->seams[view->read_count++];

	if (bytes.size < INSTRUCTION_LIMIT_BYTES)
		bytes = (struct bytes){ seam,
					read_across_pages(view->input, address, seam, SEAM_BYTES) };
	*size = bytes.size;
	return bytes.size ? bytes.data : NULL;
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

struct site generated_site(struct unwinder *unwinder, const struct unwind_input *input,
			   uint64_t runtime_address, enum site_kind kind)
{
	const struct arch *arch = unwinder->arch;
	struct site site = { .form = SITE_NO_RULE };
	struct bytes identity = input->next_code;
	uint8_t now[IDENTITY_BYTES];
	struct rule rule;

	if (!input->read_memory || input->is_32_bit)
		return site;
	if (runtime_address != input->registers->pc || !identity.size)
		identity = (struct bytes){ now, read_across_pages(input, runtime_address, now,
								  sizeof(now)) };

	uint64_t key = (hash_bytes(identity.data, identity.size) ^ runtime_address)
			       << SITE_KIND_BITS |
		       kind;

	union site_words cached;

	if (!identity.size)
		return site;
	if (site_cache_find(unwinder->cache, key, GENERATED_SERIAL, &cached))
		return cached.site;
	site = (struct site){ .form = SITE_NO_RULE };
	if (!unwinder->scratch) {
		unwinder_put_off(unwinder);
		return site;
	}
	/* The code may have been replaced since the sample. */
	if (read_across_pages(input, runtime_address, now, sizeof(now)) <
		    MIN(identity.size, sizeof(now)) ||
	    memcmp(now, identity.data, MIN(identity.size, sizeof(now))) != 0)
		return site;

	struct memory_view view = { { .bytes_at = view_bytes_at, .is_generated = true }, input };

	if (analysis_derive_rule(unwinder->scratch, arch->instructions, &view.code, runtime_address,
				 ANALYSIS_BRIEF | (kind == SITE_RETURN), &rule))
		site_set_rule(&site, arch, keep_saved_registers(arch, &rule));
	site.key = key;
	site.object_serial = GENERATED_SERIAL;
	site_cache_put(unwinder->cache, &site, arch, &rule);
	return site;
}
