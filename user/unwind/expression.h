/* The DWARF expressions of call frame information, evaluated in bounded time. */
#pragma once

#include "unwind/machine.h"

/* `first`, unless NULL, is on the expression's stack at the start. */
bool expression_evaluate(struct machine *machine, struct bytes code, const uint64_t *first,
			 uint64_t *result);
