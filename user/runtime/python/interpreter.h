/* Recognizing a CPython interpreter's file, and finding out how to read its frames. */
#pragma once

#include "object/object.h"
#include "runtimes/python/abi.h"

struct python_interpreter {
	const struct python_layout *layout; /* NULL if this build's frames cannot be read */
	/* Relative addresses: of _PyRuntime, and of the main part of the evaluation loop. */
	uint64_t runtime, loop_start, loop_end;
};

/* Of Python 3.`minor`, on 64-bit Linux; or NULL. */
const struct python_layout *python_layout_of(unsigned int minor);
/* False if the file turns out to hold no interpreter. It reads through the symbol tables. */
bool python_examine(const struct object *object, struct python_interpreter *out);
