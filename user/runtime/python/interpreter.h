/* Recognizing a CPython interpreter's file, and finding out how to read its frames. */
#pragma once

#include "runtime/runtime.h"
#include "runtimes/python/abi.h"

struct python_interpreter {
	struct runtime_file file;
	const struct python_layout *layout; /* NULL if this build's frames cannot be read */
	/* Relative addresses: of _PyRuntime, and of the main part of the evaluation loop. */
	uint64_t runtime, loop_start, loop_end;
};

/* Of Python 3.`minor`, on 64-bit Linux; or NULL. */
const struct python_layout *python_layout_of(unsigned int minor);
/* A `struct python_interpreter`, or NULL. It reads through the symbol tables. */
struct runtime_file *python_recognize(const struct object *object);
