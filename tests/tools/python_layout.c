/* python_layout FILE: prints what Plumbline believes of a CPython, as assertions for its headers.
 */
#include <fcntl.h>
#include <stdio.h>

#include "runtime/python/recognize.h"

static void equal(const char *expression, unsigned int value)
{
	printf("_Static_assert((%s) == %u, \"%s\");\n", expression, value, expression);
}

static void field(const char *type, const char *name, unsigned int value)
{
	AUTO_FREE char *expression = xasprintf("offsetof(%s, %s)", type, name);

	equal(expression, value);
}

static void print_threads(const struct python_layout *layout)
{
	bool is_old = layout->minor < 11;

	field("_PyRuntimeState", "interpreters.head", layout->runtime_interpreters);
	field("PyInterpreterState", "next", layout->interpreter_next);
	field("PyInterpreterState", is_old ? "tstate_head" : "threads.head",
	      layout->interpreter_threads);
	field("PyThreadState", "next", layout->thread_next);
	field("PyThreadState", "thread_id", layout->thread_id);
	if (layout->has_c_frames) {
		field("PyThreadState", "cframe", layout->thread_top);
		field("_PyCFrame", "current_frame", layout->c_frame_frame);
	} else {
		field("PyThreadState", is_old ? "frame" : "current_frame", layout->thread_top);
	}
}

static void print_heap_frames(const struct python_layout *layout)
{
	puts("#include <frameobject.h>");
	field("PyFrameObject", "f_code", layout->frame_code);
	field("PyFrameObject", "f_back", layout->frame_previous);
	field("PyFrameObject", "f_lasti", layout->frame_instruction);
	field("PyCodeObject", "co_name", layout->code_name);
	field("PyCodeObject", layout->minor == 9 ? "co_lnotab" : "co_linetable",
	      layout->code_lines);
	equal("sizeof(PyCodeObject)", layout->code_bytes);
}

static void print_frames(const struct python_layout *layout)
{
	const char *frame = "_PyInterpreterFrame";

	printf("#include <internal/pycore_%sframe.h>\n", layout->minor < 14 ? "" : "interp");
	field(frame, layout->has_c_frames ? "f_code" : "f_executable", layout->frame_code);
	field(frame, layout->has_c_frames ? "prev_instr" : "instr_ptr", layout->frame_instruction);
	if (layout->runs == PYTHON_RUNS_FLAGGED) {
		field("_PyCFrame", "previous", layout->c_frame_previous);
		field(frame, "is_entry", PYTHON_FRAME_IS_ENTRY);
	} else {
		equal(layout->minor < 14 ? "FRAME_OWNED_BY_CSTACK" : "FRAME_OWNED_BY_INTERPRETER",
		      PYTHON_OWNED_BY_LOOP);
	}
	field(frame, "previous", layout->frame_previous);
	field(frame, "owner", layout->frame_owner);
	field(frame, "localsplus", layout->frame_bytes);
	equal("FRAME_OWNED_BY_GENERATOR", PYTHON_OWNED_BY_GENERATOR);
	field("PyCodeObject", "co_qualname", layout->code_name);
	field("PyCodeObject", "co_linetable", layout->code_lines);
	field("PyCodeObject", "_co_firsttraceable", layout->code_first_traceable);
	field("PyCodeObject", "co_code_adaptive", layout->code_bytes);
	if (layout->code_version)
		field("PyCodeObject", "co_version", layout->code_version);
	puts("#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14");
	field(frame, "tlbc_index", layout->frame_copy);
	field("PyCodeObject", "co_tlbc", layout->code_copies);
	field("_PyCodeArray", "entries", PYTHON_COPIES_ENTRIES);
	puts("#endif");
}

static void print_objects(const struct python_layout *layout)
{
	equal("PY_MINOR_VERSION", layout->minor);
	field("PyObject", "ob_type", layout->object_type);
	field("PyVarObject", "ob_size", layout->object_length);
	field("PyTypeObject", "tp_basicsize", layout->type_sizes);
	field("PyBytesObject", "ob_sval", layout->bytes_data);
	field("PyASCIIObject", "length", layout->object_length);
	field("PyASCIIObject", "state", layout->string_state);
	equal("sizeof(PyASCIIObject)", layout->ascii_data);
	equal("sizeof(PyCompactUnicodeObject)", layout->unicode_data);
	field("PyCodeObject", "co_filename", layout->code_file);
	field("PyCodeObject", "co_firstlineno", layout->code_first_line);
	equal("sizeof(_Py_CODEUNIT)", PYTHON_CODE_UNIT_BYTES);
}

int main(int argc, char **argv)
{
	AUTO_CLOSE int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
	CLEANUP(object_unrefp) struct object *object = NULL;

	error_warn(object_open(fd, argv[argc - 1], &object));
	AUTO_FREE struct interpreter_file *file = object ? (void *)python_recognize(object) : NULL;
	struct python_facts facts;

	if (!file || !file->interpreter)
		return 1;
	memcpy(&facts, file->facts, sizeof(facts));
	puts("#define Py_BUILD_CORE\n#include <Python.h>\n#include <stddef.h>\n"
	     "#include <internal/pycore_runtime.h>\n#include <internal/pycore_interp.h>");
	print_threads(&facts.layout);
	if (facts.layout.runs == PYTHON_RUNS_SINGLE)
		print_heap_frames(&facts.layout);
	else
		print_frames(&facts.layout);
	print_objects(&facts.layout);
	return 0;
}
