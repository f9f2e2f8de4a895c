#include "unwind/function_bounds.h"

#include "unwind/cfi_section.h"

struct function_bounds {
	struct cfi_section eh_frame;
};

struct function_bounds *function_bounds_create(const struct object *object)
{
	struct function_bounds *bounds = xcalloc(1, sizeof(*bounds));

	bounds->eh_frame = cfi_section_eh_frame(object);
	return bounds;
}

void function_bounds_destroy(struct function_bounds *bounds)
{
	if (bounds)
		cfi_section_deinit(&bounds->eh_frame);
	free(bounds);
}

bool function_bounds_find(struct function_bounds *bounds, uint64_t relative_address,
			  uint64_t *start, uint64_t *end)
{
	struct cfi_function function;

	if (cfi_section_find(&bounds->eh_frame, relative_address, &function) != CFI_FOUND)
		return false;
	*start = function.start;
	*end = function.end;
	return true;
}
