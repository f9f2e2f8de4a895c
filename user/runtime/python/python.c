/* CPython as a runtime: naming its frames. */
#include "abi/control.h"
#include "base/text.h"
#include "runtime/python/code.h"
#include "runtime/python/recognize.h"

#include "python_programs.skel.h"

static struct interpreted_function decode(const void *facts, const struct function_parts *sent)
{
	const struct python_layout *layout = &((const struct python_facts *)facts)->layout;
	int32_t first_line = (int32_t)sent->facts[0];

	return (struct interpreted_function){
		python_decode_string(sent->parts[PYTHON_PART_NAME], layout),
		python_decode_string(sent->parts[PYTHON_PART_FILE], layout),
		first_line > 0 ? first_line : 0,
		sent->parts[PYTHON_PART_LINES],
	};
}

static uint32_t line_at(const void *facts, struct bytes lines, uint32_t first_line,
			uint32_t position)
{
	return python_decode_line(lines, &((const struct python_facts *)facts)->layout, first_line,
				  position);
}

const struct interpreter python_interpreter = {
	decode,
	line_at,
	.torn = "Python frames changed while being read",
	.unnamed = "Python function not readable",
};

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
	.source_endings = { ".py" },
	.recognize = python_recognize,
	.programs = python_programs__elf_bytes,
	INTERPRETER_HOOKS,
	.describe = describe,
	.naming_advice =
		"A Python process shows native frames only: Python frames need a 64-bit release of "
		"CPython 3.9 to 3.15, or of free-threaded CPython 3.13 or 3.14.",
};
