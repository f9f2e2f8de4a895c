/* The same bytes as a Python string and as a table of lines. */
#include "base/text.h"
#include "fuzz.h"
#include "runtime/python/code.h"
#include "runtime/python/recognize.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes object = { data, size };

	for (unsigned int minor = 11; python_layout_of(minor); minor++) {
		AUTO_FREE char *text = python_decode_string(object, python_layout_of(minor));

		if (text && !text_is_utf8(text, strlen(text)))
			abort();
	}
	for (uint32_t offset = 0; offset < 1U << 16; offset = 2 * offset + 2)
		if (python_decode_line(object, offset % 3 ? 1 : INT32_MAX, offset) > INT32_MAX)
			abort();
	return 0;
}
