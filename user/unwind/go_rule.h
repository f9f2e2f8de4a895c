/* Rules from the table that Go's runtime uses for its own tracebacks. */
#pragma once

#include "arch.h"
#include "object/go_table.h"

/* False where the table does not describe the frame, which leaves it to instruction analysis. */
bool go_rule_at(const struct go_table *table, const struct arch *arch, uint64_t relative_address,
		struct rule *rule);
