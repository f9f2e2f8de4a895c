/* python_layout MINOR: prints what Plumbline believes of CPython, as assertions for its headers. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/python/recognize.h"

static void equal(const char *expression, unsigned int value)
{
	printf("_Static_assert((%s) == %u, \"%s\");\n", expression, value, expression);
}

#define FIELD(type, field, value) equal("offsetof(" type ", " field ")", value)
#define FRAME "_PyInterpreterFrame"

static void print_threads(const struct python_layout *layout)
{
	FIELD("_PyRuntimeState", "interpreters.head", layout->runtime_interpreters);
	FIELD("PyInterpreterState", "next", layout->interpreter_next);
	FIELD("PyInterpreterState", "threads.head", layout->interpreter_threads);
	FIELD("PyThreadState", "next", PYTHON_THREAD_NEXT);
	FIELD("PyThreadState", "thread_id", layout->thread_id);
	if (layout->has_c_frames) {
		FIELD("PyThreadState", "cframe", layout->thread_top);
		FIELD("_PyCFrame", "current_frame", layout->c_frame_frame);
	} else {
		FIELD("PyThreadState", "current_frame", layout->thread_top);
	}
}

static void print_frames(const struct python_layout *layout)
{
	if (layout->has_c_frames) {
		FIELD(FRAME, "f_code", layout->frame_code);
		FIELD(FRAME, "prev_instr", PYTHON_FRAME_INSTRUCTION);
	} else {
		FIELD(FRAME, "f_executable", layout->frame_code);
		FIELD(FRAME, "instr_ptr", PYTHON_FRAME_INSTRUCTION);
	}
	if (layout->c_frame_previous) {
		FIELD("_PyCFrame", "previous", layout->c_frame_previous);
		FIELD(FRAME, "is_entry", PYTHON_FRAME_IS_ENTRY);
	} else {
		equal("FRAME_OWNED_BY_CSTACK", PYTHON_OWNED_BY_C_STACK);
	}
	FIELD(FRAME, "previous", layout->frame_previous);
	FIELD(FRAME, "owner", layout->frame_owner);
	FIELD(FRAME, "localsplus", PYTHON_FRAME_BYTES);
	equal("FRAME_OWNED_BY_GENERATOR", PYTHON_OWNED_BY_GENERATOR);
}

static void print_objects(const struct python_layout *layout)
{
	FIELD("PyObject", "ob_type", PYTHON_OBJECT_TYPE);
	FIELD("PyVarObject", "ob_size", PYTHON_OBJECT_LENGTH);
	FIELD("PyTypeObject", "tp_basicsize", PYTHON_TYPE_SIZES);
	FIELD("PyBytesObject", "ob_sval", PYTHON_BYTES_DATA);
	FIELD("PyASCIIObject", "length", PYTHON_OBJECT_LENGTH);
	FIELD("PyASCIIObject", "state", PYTHON_STRING_STATE);
	equal("sizeof(PyASCIIObject)", layout->ascii_data);
	equal("sizeof(PyCompactUnicodeObject)", layout->unicode_data);
	FIELD("PyCodeObject", "co_filename", PYTHON_CODE_FILE);
	FIELD("PyCodeObject", "co_qualname", PYTHON_CODE_NAME);
	FIELD("PyCodeObject", "co_linetable", PYTHON_CODE_LINES);
	FIELD("PyCodeObject", "co_firstlineno", layout->code_first_line);
	FIELD("PyCodeObject", "_co_firsttraceable", layout->code_first_traceable);
	FIELD("PyCodeObject", "co_code_adaptive", layout->code_instructions);
	if (layout->code_version)
		FIELD("PyCodeObject", "co_version", layout->code_version);
	equal("sizeof(_Py_CODEUNIT)", PYTHON_CODE_UNIT_BYTES);
}

int main(int argc, char **argv)
{
	const struct python_layout *layout =
		argc == 2 ? python_layout_of(strtoul(argv[1], NULL, 10)) : NULL;

	if (!layout)
		return 1;
	puts("#define Py_BUILD_CORE\n#include <Python.h>\n#include <stddef.h>\n"
	     "#include <internal/pycore_frame.h>\n#include <internal/pycore_runtime.h>");
	print_threads(layout);
	print_frames(layout);
	print_objects(layout);
	return 0;
}
