#include "runtime/python/recognize.h"

#include "base/text.h"
#include "object/symbol_table.h"

/* Every supported version has the section, even inside another program. Older ones go by name. */
static bool may_hold_python(const struct object *object)
{
	const char *name = basename(object->path);
	struct object_section section;

	return text_starts_with(name, "python") || text_starts_with(name, "libpython") ||
	       object_find_section(object, ".PyRuntime", &section);
}

/* Each of these options gives every object a larger head. */
static bool has_other_objects(const struct object *object)
{
	struct symbol symbol;

	return object_find_symbol(object, "_Py_MergeZeroLocalRefcount", &symbol) ||
	       object_find_symbol(object, "_Py_ForgetReference", &symbol);
}

static bool examine(const struct object *object, struct interpreter_file *out)
{
	struct symbol loop, runtime, version;

	if (!object_find_symbol(object, "_PyEval_EvalFrameDefault", &loop))
		return object_find_symbol(object, "PyEval_EvalFrameEx", &loop);
	if (!object->is_64_bit || !object_find_symbol(object, "_PyRuntime", &runtime) ||
	    !object_find_symbol(object, "Py_Version", &version) || has_other_objects(object))
		return true;
	struct reader reader = { object_bytes_at(object, version.relative_address) };
	uint32_t number = reader_u32(&reader);
	const struct python_layout *layout =
		number >> 24 == 3 ? python_layout_of(number >> 16 & 0xff) : NULL;

	if (!layout)
		return true;
	out->interpreter = &python_interpreter;
	memcpy(out->facts, &(struct python_facts){ runtime.relative_address, *layout },
	       sizeof(struct python_facts));
	out->loops[0] = (struct relative_range){ loop.relative_address,
						 loop.relative_address + loop.size_bytes };
	return true;
}

struct runtime_file *python_recognize(const struct object *object)
{
	struct interpreter_file python = { { &runtime_python } };

	return may_hold_python(object) && examine(object, &python)
		       ? xduplicate(&python, sizeof(python))
		       : NULL;
}
