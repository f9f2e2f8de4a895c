#include "analysis/entry.h"

enum {
	REACH_BYTES = 128
};

bool analysis_precedes_first_call(const struct instruction_set *set, const struct code_view *view,
				  uint64_t entry, uint64_t address)
{
	if (address - entry >= REACH_BYTES)
		return false;
	for (uint64_t at = entry; at - entry < REACH_BYTES;) {
		struct instruction instruction;
		size_t size = 0;
		const uint8_t *bytes = view->bytes_at(view, at, &size);

		instruction_decode(set, bytes, bytes ? size : 0, at, &instruction);
		at = instruction_end(&instruction);
		if (instruction.flow > FLOW_PADDING)
			return instruction.flow == FLOW_CALL && address < at;
	}
	return false;
}
