#include "sampler/function_exits.h"

#include <inttypes.h>

#include "aarch64/analysis.h"
#include "abi/registers.h"
#include "symbol/plt.h"
#include "unwind/function_bounds.h"
#include "x86_64/analysis.h"

enum {
	PIECE_LIMIT = 32,
	X86_HLT = 0xf4, /* how musl crashes */
};

void exit_finder_init(struct exit_finder *finder, struct object *object, struct object *debug_file)
{
	*finder = (struct exit_finder){ object,
					object->elf_machine == arch_aarch64.elf_machine
						? &aarch64_instructions
						: &x86_64_instructions,
					.bounds = function_bounds_create(object) };
	error_warn(symbol_table_init(&finder->symbols, object, debug_file));
}

void exit_finder_deinit(struct exit_finder *finder)
{
	symbol_table_deinit(&finder->symbols);
	function_bounds_destroyp(&finder->bounds);
	vec_free(&finder->pieces);
	vec_free(&finder->returns);
}

bool exit_finder_decode(const struct exit_finder *finder, struct code_range range,
			instruction_visitor *visit, void *context)
{
	struct bytes code = bytes_slice(object_bytes_at(finder->object, range.relative_address), 0,
					range.size_bytes);
	size_t at = 0;

	while (at < code.size) {
		struct instruction instruction;

		instruction_decode(finder->instructions, code.data + at, code.size - at,
				   range.relative_address + at, &instruction);
		/* Any other trap of one byte is a byte that did not decode. */
		if (instruction.flow == FLOW_TRAP && instruction.size_bytes == 1 &&
		    code.data[at] != X86_INT3 && code.data[at] != X86_HLT)
			return false;
		if (visit)
			visit(context, &instruction);
		at += instruction.size_bytes;
	}
	return code.size && at == code.size;
}

struct error *exit_finder_check(const struct exit_finder *finder, struct code_range code)
{
	if (exit_finder_decode(finder, code, NULL, NULL))
		return NULL;
	return error_usage("the instructions at 0x%" PRIx64
			   " cannot be told apart, so probing them is not safe",
			   code.relative_address);
}

/* The function that holds an address, by its symbol or its unwind record. Empty if there is none.
 */
static struct code_range code_at(struct exit_finder *finder, uint64_t address)
{
	struct plt_stub stub;
	uint64_t start, end;

	if (plt_find_stub(finder->object, &finder->symbols, address, &stub)) {
		address = finder->follows_stubs
				  ? symbol_table_address_of(&finder->symbols, stub.target)
				  : 0;
		if (!address)
			return (struct code_range){ 0 };
	}
	const struct symbol *symbol = symbol_table_find(&finder->symbols, address);

	if (symbol && !symbol->is_unsized)
		return symbol_code(symbol);
	return function_bounds_find(finder->bounds, address, &start, &end)
		       ? (struct code_range){ start, end - start }
		       : (struct code_range){ 0 };
}

static void add_piece(struct exit_finder *finder, uint64_t address)
{
	vec_for_each(known, &finder->pieces)
		if (address - known->relative_address < known->size_bytes)
			return;
	struct code_range piece = code_at(finder, address);

	if (finder->pieces.count < PIECE_LIMIT && exit_finder_decode(finder, piece, NULL, NULL))
		vec_push(&finder->pieces, piece);
	else
		finder->leaves_unseen = true;
}

static void find_exit(void *context, const struct instruction *instruction)
{
	struct exit_finder *finder = context;

	if (instruction->flow == FLOW_RETURN)
		vec_push(&finder->returns, instruction->address);
	if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_BRANCH)
		return;
	if (instruction->target_operand == OPERAND_NONE)
		add_piece(finder, instruction->target);
	else
		finder->leaves_unseen = true;
}

void exit_finder_follow(struct exit_finder *finder, struct code_range function)
{
	finder->pieces.count = finder->returns.count = 0;
	finder->leaves_unseen = false;
	vec_push(&finder->pieces, function);
	for (size_t i = 0; i < finder->pieces.count; i++)
		exit_finder_decode(finder, finder->pieces.items[i], find_exit, finder);
}
