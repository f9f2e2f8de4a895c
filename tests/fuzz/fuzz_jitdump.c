/* A jitdump file, with each runtime's spelling of names. */
#include "fuzz.h"
#include "jit_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	name_from(data, size, true);
	return 0;
}
