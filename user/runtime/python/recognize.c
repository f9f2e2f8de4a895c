#include "runtime/python/recognize.h"

#include "base/text.h"
#include "object/symbol_table.h"
#include "runtime/python/layouts.h"

/* From 3.10 on it has the section, even inside another program. Older ones go by name. */
static bool may_hold_python(const struct object *object)
{
	const char *name = basename(object->path);
	struct object_section section;

	return text_starts_with(name, "python") || text_starts_with(name, "libpython") ||
	       object_find_section(object, ".PyRuntime", &section);
}

static bool defines(const struct object *object, const char *name)
{
	return object_find_symbol(object, name, &(struct symbol){ 0 });
}

/* As PY_VERSION_HEX, or 0. Before 3.11, only the functions that a version brought can tell. */
static uint32_t version_of(const struct object *object)
{
	struct symbol version;

	if (object_find_symbol(object, "Py_Version", &version))
		return reader_u32(
			&(struct reader){ object_bytes_at(object, version.relative_address) });
	if (defines(object, "Py_NewRef"))
		return 0x030a00f0;
	return defines(object, "PyFrame_GetBack") ? 0x030900f0 : 0;
}

static bool examine(const struct object *object, struct interpreter_file *out)
{
	struct symbol loop, runtime;
	struct python_facts facts = { 0 };

	if (!object_find_symbol(object, "_PyEval_EvalFrameDefault", &loop))
		return defines(object, "PyEval_EvalFrameEx");
	if (!object->is_64_bit || !object_find_symbol(object, "_PyRuntime", &runtime) ||
	    !python_find_layout(version_of(object),
				object_bytes_at(object, runtime.relative_address), &facts.layout))
		return true;
	/* In these versions, a build that lists all its objects gives each a larger head. */
	if (facts.layout.minor < 13 && defines(object, "_Py_ForgetReference"))
		return true;
	facts.runtime = runtime.relative_address;
	out->interpreter = &python_interpreter;
	memcpy(out->facts, &facts, sizeof(facts));
	out->loops[0] = (struct relative_range){ loop.relative_address,
						 loop.relative_address + loop.size_bytes };
	if (facts.layout.runs == PYTHON_RUNS_SINGLE) {
		interpreter_add_split_parts(out, object);
		interpreter_find_entries(out, object, "_PyFunction_Vectorcall");
	}
	return true;
}

struct runtime_file *python_recognize(const struct object *object)
{
	struct interpreter_file python = { { &runtime_python } };

	return may_hold_python(object) && examine(object, &python)
		       ? xduplicate(&python, sizeof(python))
		       : NULL;
}
