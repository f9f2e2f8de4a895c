/* A jitdump file, with each runtime's spelling of names, and its unwind data. */
#include "fuzz.h"
#include "jit_file.h"

static void unwind_from(const uint8_t *data, size_t size, const struct arch *arch)
{
	AUTO_CLOSE int fd = file_of(data, size);
	CLEANUP(jit_unwind_data_deinit) struct jit_unwind_data unwind_data = { 0 };
	static const uint8_t code[32];
	struct rule rule;

	for (int64_t time_ns = 25; time_ns <= 100; time_ns += 25)
		for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
			struct jit_unwind_query query = {
				fd,   time_ns,	    time_ns,
				arch, addresses[i], { code, i % 2 * sizeof(code) }
			};

			jit_unwind_rule(&unwind_data, &query, &rule);
		}
	vec_for_each(entry, &unwind_data.entries)
		if (entry > unwind_data.entries.items &&
		    entry[-1].start + entry[-1].size_bytes > entry->start)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	name_from(data, size, true);
	unwind_from(data, size, size % 2 ? &arch_x86_64 : &arch_aarch64);
	return 0;
}
