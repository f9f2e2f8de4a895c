/* Printing what Plumbline believes of a runtime, as assertions to compile with its headers. */
#pragma once

#include <stdio.h>

static inline void equal(const char *expression, unsigned int value)
{
	printf("_Static_assert((%s) == %u, \"%s\");\n", expression, value, expression);
}

#define FIELD(type, field, value) equal("__builtin_offsetof(" type ", " field ")", value)
