/* The first instructions of a program or loader, which nothing calls. */
#pragma once

#include "analysis/instruction.h"

/* Whether the code at `entry` runs straight to a call, and `address` lies between the two. */
bool analysis_precedes_first_call(const struct instruction_set *set, const struct code_view *view,
				  uint64_t entry, uint64_t address);
