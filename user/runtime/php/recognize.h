/* Recognizing a PHP interpreter's file, and finding out how to read its frames. */
#pragma once

#include "runtime/interpreter/interpreter.h"
#include "runtimes/php/abi.h"

extern const struct interpreter php_interpreter;

/* Of the version with this ZEND_MODULE_API_NO. False if that is not supported. */
bool php_find_layout(uint32_t api_number, uint16_t elf_machine, struct php_layout *out);
/* A `struct interpreter_file`, or NULL. */
struct runtime_file *php_recognize(const struct object *object);
