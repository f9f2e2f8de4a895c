/* Recognizing a CPython interpreter's file, and finding out how to read its frames. */
#pragma once

#include "runtime/interpreter/interpreter.h"
#include "runtimes/python/abi.h"

extern const struct interpreter python_interpreter;

/* A `struct interpreter_file`, or NULL. It reads through the symbol tables. */
struct runtime_file *python_recognize(const struct object *object);
