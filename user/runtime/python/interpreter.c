#include "runtime/python/interpreter.h"

#include "base/text.h"
#include "object/symbol_table.h"
#include "runtime/runtime.h"

/* Every supported version has the section, even inside another program. Older ones go by name. */
static bool may_hold_python(const struct object *object)
{
	const char *name = basename(object->path);
	struct object_section section;

	return text_starts_with(name, "python") || text_starts_with(name, "libpython") ||
	       object_find_section(object, ".PyRuntime", &section);
}

/* With "-X perf", each call goes through a stub named "py::FUNCTION:FILE". */
static bool describe(char *name, struct script_code *code)
{
	char *colon = text_starts_with(name, "py::") ? strchr(name + strlen("py::"), ':') : NULL;

	if (!colon || colon == name + strlen("py::"))
		return false;
	*colon = '\0';
	*code = (struct script_code){ { { name + strlen("py::"), colon[1] ? colon + 1 : NULL } },
				      1,
				      .is_stand_in = true };
	return true;
}

const struct runtime runtime_python = {
	.name = "Python",
	.color = "blue",
	.is_in = may_hold_python,
	.describe = describe,
	.naming_advice =
		"A Python process shows native frames only: Python frames need CPython 3.11 "
		"to 3.13, in a 64-bit build that is not free-threaded.",
};

/* Each of these options gives every object a larger head. */
static bool has_other_objects(const struct object *object)
{
	struct symbol symbol;

	return object_find_symbol(object, "_Py_MergeZeroLocalRefcount", &symbol) ||
	       object_find_symbol(object, "_Py_ForgetReference", &symbol);
}

bool python_examine(const struct object *object, struct python_interpreter *out)
{
	struct symbol loop, runtime, version;

	*out = (struct python_interpreter){ 0 };
	if (!object_find_symbol(object, "_PyEval_EvalFrameDefault", &loop))
		return object_find_symbol(object, "PyEval_EvalFrameEx", &loop);
	if (!object->is_64_bit || !object_find_symbol(object, "_PyRuntime", &runtime) ||
	    !object_find_symbol(object, "Py_Version", &version) || has_other_objects(object))
		return true;
	struct reader reader = { object_bytes_at(object, version.relative_address) };
	uint32_t number = reader_u32(&reader);

	*out = (struct python_interpreter){
		.layout = number >> 24 == 3 ? python_layout_of(number >> 16 & 0xff) : NULL,
		.runtime = runtime.relative_address,
		.loop_start = loop.relative_address,
		.loop_end = loop.relative_address + loop.size_bytes,
	};
	return true;
}
