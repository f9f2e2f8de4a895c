#include "analysis/code.h"

#include <string.h>

#include "base/memory.h"

enum {
	PADDING_LIMIT = 64, /* instructions */
};

void code_open(struct code *code, const struct instruction_set *set, const struct code_view *view,
	       uint32_t fetch_limit)
{
	code->set = set;
	code->view = view;
	code->fetches_left = fetch_limit;
	code->span_size = 0;
}

static bool load_span(struct code *code, uint64_t address)
{
	uint64_t offset = address - code->span_address;

	/* A view may have more to say of an instruction that starts near the end of its answer. */
	if (offset < code->span_size && code->span_size - offset >= INSTRUCTION_LIMIT_BYTES)
		return true;
	code->span_address = address;
	code->span = code->view->bytes_at(code->view, address, &code->span_size);
	if (!code->span)
		code->span_size = 0;
	return code->span_size;
}

const struct instruction *code_fetch(struct code *code, uint64_t address)
{
	static const struct instruction trap = { .size_bytes = 1, .flow = FLOW_TRAP };

	if (!code->fetches_left)
		return &trap;
	code->fetches_left--;
	if (!load_span(code, address))
		return &trap;

	const uint8_t *bytes = code->span + (address - code->span_address);
	size_t size = code->span_size - (address - code->span_address);
	/* Few instructions are shorter than four bytes, so this spreads a function evenly. */
	struct decoded *known = &code->decoded[(address / 4 + address % 4 * 2053) % DECODED_LIMIT];
	struct instruction *instruction = &known->instruction;

	if (known->set == code->set && instruction->address == address &&
	    instruction->flow != FLOW_TRAP && instruction->size_bytes <= size &&
	    !memcmp(known->bytes, bytes, instruction->size_bytes))
		return instruction;
	instruction_decode(code->set, bytes, size, address, instruction);
	known->set = code->set;
	if (instruction->flow != FLOW_TRAP)
		memcpy(known->bytes, bytes, instruction->size_bytes);
	return instruction;
}

uint64_t code_skip_padding(struct code *code, uint64_t address)
{
	for (int i = 0; i < PADDING_LIMIT; i++) {
		const struct instruction *instruction = code_fetch(code, address);

		if (instruction->flow != FLOW_PADDING)
			break;
		address += instruction->size_bytes;
	}
	return address;
}

static bool ends_block(enum flow flow)
{
	return flow == FLOW_JUMP || flow == FLOW_CALL || flow == FLOW_RETURN || flow == FLOW_TRAP;
}

/* The lowest address from `low` to `high` at which there is code. */
static uint64_t first_code_address(struct code *code, uint64_t low, uint64_t high)
{
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (load_span(code, middle))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Free Pascal aligns its functions with zeros, which x86 would decode along with what follows. */
static uint64_t skip_zeros(struct code *code, uint64_t address)
{
	static const uint8_t zeros[FUNCTION_ALIGNMENT_BYTES];
	size_t size = -address % FUNCTION_ALIGNMENT_BYTES;
	const uint8_t *gap = size ? code_view_bytes(code->view, address, size) : NULL;

	return gap && !memcmp(gap, zeros, size) ? address + size : address;
}

void code_find_blocks(struct code *code, uint64_t low, uint64_t high, struct blocks *blocks)
{
	uint64_t address = low > SYNCHRONIZE_BYTES ? low - SYNCHRONIZE_BYTES : 0;
	bool is_start = !address || !load_span(code, address);
	uint64_t ascending[BLOCK_LIMIT];
	size_t found = 0;

	if (is_start)
		address = first_code_address(code, address, high);
	while (address <= high && code->fetches_left) {
		const struct instruction *instruction = code_fetch(code, address);

		if (instruction->flow != FLOW_PADDING) {
			if (is_start && (address > low || !low) && instruction->flow != FLOW_TRAP)
				ascending[found++ % BLOCK_LIMIT] = address;
			is_start = ends_block(instruction->flow);
		}
		if (address == high)
			break;
		address += instruction->size_bytes;
		if (instruction->flow == FLOW_RETURN)
			address = skip_zeros(code, address);
	}
	/* A sweep that steps over `high` has not been reading these instructions. */
	blocks->count = address != high ? 0 : found < BLOCK_LIMIT ? found : BLOCK_LIMIT;
	for (size_t i = 0; i < blocks->count; i++)
		blocks->starts[i] = ascending[(found - 1 - i) % BLOCK_LIMIT];
}

bool code_call_before(const struct instruction_set *set, const struct code_view *view,
		      uint64_t address, struct instruction *call)
{
	/* The usual size first: the last bytes of one call can spell a shorter one. */
	static const uint8_t call_sizes[] = { 5, 6, 4, 2, 3, 7, 8 };

	for (size_t i = 0; i < ARRAY_SIZE(call_sizes); i++) {
		uint64_t start = address - call_sizes[i];
		size_t size = 0;
		const uint8_t *bytes = start < address ? view->bytes_at(view, start, &size) : NULL;

		if (!bytes || size < call_sizes[i])
			continue;
		instruction_decode(set, bytes, call_sizes[i], start, call);
		if (call->flow == FLOW_CALL && call->size_bytes == call_sizes[i] &&
		    (call->target_operand != OPERAND_NONE || view->is_generated ||
		     view->bytes_at(view, call->target, &size)))
			return true;
	}
	return false;
}
