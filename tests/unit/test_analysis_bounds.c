/* Whatever the bytes, the analysis ends after a bounded amount of work. */
#include "base/memory.h"
#include "support/raw_code.h"
#include "support/test.h"

enum {
	CODE_BYTES = 1 << 22,
	LOOKUP_LIMIT = 200000,
};

static const struct arch *const arches[] = { &arch_x86_64, &arch_aarch64 };

/* How many of `rounds` random places in `bytes` have a rule. */
static int analyze_at_random(const struct arch *arch, const uint8_t *bytes, int rounds,
			     uint64_t *seed)
{
	struct analysis_scratch *scratch = analysis_scratch_create();
	int rules = 0;

	for (int round = 0; round < rounds; round++) {
		uint64_t lookups = 0;

		rules += analyze_raw_code(arch, scratch, (struct bytes){ bytes, CODE_BYTES },
					  random_below(seed, CODE_BYTES / 8) * 4, round % 2,
					  &lookups);
		assert_in_range(lookups, 1, LOOKUP_LIMIT);
	}
	analysis_scratch_destroy(scratch);
	return rules;
}

TEST(random_bytes_give_a_refusal_or_a_well_formed_rule)
{
	AUTO_FREE uint8_t *bytes = xcalloc(CODE_BYTES, 1);
	uint64_t seed = 1;

	for (size_t i = 0; i < CODE_BYTES; i++)
		bytes[i] = random_below(&seed, 256);
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		analyze_at_random(arches[i], bytes, 60, &seed);
}

TEST(code_with_no_end_is_refused_before_it_has_all_been_read)
{
	static const struct {
		const struct arch *arch;
		uint32_t word;
	} endless[] = {
		{ &arch_x86_64, 0x90909090 },  /* nop */
		{ &arch_x86_64, 0x50505050 },  /* push rax */
		{ &arch_x86_64, 0x02750074 },  /* je next; jne next but one */
		{ &arch_aarch64, 0x91000400 }, /* add x0, x0, #1 */
		{ &arch_aarch64, 0x94000002 }, /* bl next but one */
		{ &arch_aarch64, 0xd61f0000 }, /* br x0 */
	};
	AUTO_FREE uint32_t *words = xcalloc(CODE_BYTES, 1);
	uint64_t seed = 2;

	for (size_t i = 0; i < ARRAY_SIZE(endless); i++) {
		for (size_t at = 0; at < CODE_BYTES / sizeof(*words); at++)
			words[at] = endless[i].word;
		assert_int_equal(analyze_at_random(endless[i].arch, (uint8_t *)words, 2, &seed), 0);
	}
}

TEST(code_that_has_changed_is_decoded_again)
{
	struct analysis_scratch *scratch = analysis_scratch_create();
	uint8_t code[] = { 0xc3, 0xcc };
	struct bytes bytes = { code, sizeof(code) };
	uint64_t lookups = 0;

	assert_true(analyze_raw_code(&arch_x86_64, scratch, bytes, 0, false, &lookups));
	code[0] = 0xcc;
	assert_false(analyze_raw_code(&arch_x86_64, scratch, bytes, 0, false, &lookups));
	analysis_scratch_destroy(scratch);
}
