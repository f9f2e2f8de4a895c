/* A perf map, with each runtime's spelling of names. */
#include "fuzz.h"
#include "jit_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	name_from(data, size, false);
	return 0;
}
