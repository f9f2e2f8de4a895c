/* The table that takes a position in Ruby's instructions to a line. */
#pragma once

#include "base/reader.h"

/* `table` is a count, that many entries, and their index. 0 if it does not have the position. */
uint32_t ruby_line_at(struct bytes table, uint32_t word);
