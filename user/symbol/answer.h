/* What a visitor is told of an address, starting from knowing nothing but the address itself. */
#pragma once

#include <inttypes.h>

#include "symbol/symbolizer.h"

/* Points into itself, so it cannot be moved. */
struct answer {
	struct symbol_info info;
	struct source_frame frame;
	char address_text[sizeof("0x") + 2 * sizeof(uint64_t)];
};

static inline void answer_init(struct answer *answer, uint64_t relative_address)
{
	snprintf(answer->address_text, sizeof(answer->address_text), "0x%" PRIx64,
		 relative_address);
	answer->frame = (struct source_frame){ .function = answer->address_text };
	answer->info = (struct symbol_info){ .frames = &answer->frame, .frame_count = 1 };
}
