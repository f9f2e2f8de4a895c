/* Symbols as people read them. Results are allocated, and the caller frees them. */
#pragma once

#include <stdbool.h>

/* Whether the symbol is spelled in the C++ scheme or in either of Rust's. */
bool symbol_is_mangled(const char *symbol);
/*
 * The function in the source: qualified, with no parameters or version, and the same for each piece
 * and copy that a compiler makes of it ("f.cold", "f.part.0").
 */
char *symbol_function_name(const char *symbol);
/* What follows `name`, the function's, in C++: "(int) const". Empty if that is not known. */
char *symbol_parameters(const char *symbol, const char *name);
/* The function's name, but with the suffix that tells its pieces apart. */
char *symbol_piece_name(const char *symbol);
