/* The same bytes as a Python string, as a table of lines, and as _Py_DebugOffsets. */
#include "base/memory.h"
#include "base/text.h"
#include "fuzz.h"
#include "runtime/python/code.h"
#include "runtime/python/layouts.h"

static void decode(struct bytes object, const struct python_layout *layout)
{
	AUTO_FREE char *text = python_decode_string(object, layout);

	if (text && !text_is_utf8(text, strlen(text)))
		abort();
	for (uint32_t offset = 0; offset < 1U << 16; offset = 8 * offset + 2)
		if (python_decode_line(object, layout, offset % 3 ? 1 : INT32_MAX, offset) >
		    INT32_MAX)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes object = { data, size };
	struct reader reader = reader_at(object, sizeof(uint64_t));
	struct python_layout layout;

	for (uint32_t minor = 9; minor <= 12; minor++)
		if (python_find_layout(0x030000f0 | minor << 16, object, &layout))
			decode(object, &layout);
	if (python_find_layout(reader_u32(&reader), object, &layout))
		decode(object, &layout);
	return 0;
}
