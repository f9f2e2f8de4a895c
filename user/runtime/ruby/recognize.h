/* Recognizing a Ruby interpreter's file, and finding out how to read its frames. */
#pragma once

#include "runtime/interpreter/interpreter.h"
#include "runtimes/ruby/abi.h"

extern const struct interpreter ruby_interpreter;

/* NULL for a version that is not supported. */
const struct ruby_layout *ruby_layout_of(uint32_t major, uint32_t minor);
/* A `struct interpreter_file`, or NULL. */
struct runtime_file *ruby_recognize(const struct object *object);
