/* Recognizing a CPython interpreter's file, and finding out how to read its frames. */
#pragma once

#include "runtime/interpreter/interpreter.h"
#include "runtimes/python/abi.h"

extern const struct interpreter python_interpreter;

/* Of Python 3.`minor`, on 64-bit Linux; or NULL. */
const struct python_layout *python_layout_of(unsigned int minor);
/* A `struct interpreter_file`, or NULL. It reads through the symbol tables. */
struct runtime_file *python_recognize(const struct object *object);
