/* Recognizing a PHP interpreter's file, and finding out how to read its frames. */
#pragma once

#include "runtime/interpreter/interpreter.h"
#include "runtimes/php/abi.h"

extern const struct interpreter php_interpreter;

/* Of the version with this ZEND_MODULE_API_NO; or NULL. */
const struct php_layout *php_layout_of(uint32_t api_number);
/* A `struct interpreter_file`, or NULL. */
struct runtime_file *php_recognize(const struct object *object);
