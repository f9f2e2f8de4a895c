/* The first byte picks the architecture and the kind of frame, and the second the pc. */
#include "../unit/support/raw_code.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct analysis_scratch *scratch;
	uint64_t lookups = 0;

	if (size < 2)
		return 0;
	scratch = scratch ?: analysis_scratch_create();
	analyze_raw_code(data[0] & 1 ? &arch_aarch64 : &arch_x86_64, scratch,
			 (struct bytes){ data + 2, size - 2 }, data[1], data[0] & 2, &lookups);
	return 0;
}
