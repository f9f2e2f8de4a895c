/* Recognizing a Ruby interpreter's file, and finding out how to read its frames. */
#pragma once

#include "runtime/interpreter/interpreter.h"
#include "runtimes/ruby/abi.h"

extern const struct interpreter ruby_interpreter;

/* False for a version that is not supported. */
bool ruby_find_layout(uint32_t major, uint32_t minor, uint16_t elf_machine,
		      struct ruby_layout *out);
/* A `struct interpreter_file`, or NULL. */
struct runtime_file *ruby_recognize(const struct object *object);
