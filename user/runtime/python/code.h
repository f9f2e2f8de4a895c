/* Decoding the parts of a CPython code object. The bytes are a process's, and untrusted. */
#pragma once

#include "base/reader.h"
#include "runtimes/python/abi.h"

/* A string object as UTF-8, for the caller to free; NULL if it is none. */
char *python_decode_string(struct bytes object, const struct python_layout *layout);
/* The line of a frame's position, by the bytes object that is its code's table of lines; or 0. */
uint32_t python_decode_line(struct bytes object, const struct python_layout *layout,
			    uint32_t first_line, uint32_t position);
