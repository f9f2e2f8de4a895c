/*
 * LLVM's demangler, for the C++20 symbols that libiberty's cannot read: those of constrained
 * templates. It spells some things differently, so it is only the second choice.
 */
#pragma once

#include <stdbool.h>

/* The function's name, and then its parameters if they are wanted; or NULL. The caller frees it. */
char *llvm_demangle(const char *symbol, bool with_parameters);
