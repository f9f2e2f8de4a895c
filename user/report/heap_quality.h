/* What the heap's probes cost, and what they could not see. */
#pragma once

#include "codec/json_writer.h"
#include "report/tally.h"
#include "report/terminal.h"

/* Both do nothing for a profile without the heap. */
void heap_quality_print(const struct terminal *terminal, const struct profile *profile);
void heap_quality_put(struct json_writer *json, const struct profile *profile);
