#include "sampler/probe/function_sites.h"

#include <inttypes.h>

#include "aarch64/analysis.h"
#include "object/debug_file.h"
#include "object/go_table.h"
#include "object/symbol_table.h"
#include "symbol/demangle.h"
#include "symbol/overloads.h"
#include "x86_64/analysis.h"

/* Each probe takes the kernel some tens of milliseconds to remove. */
enum {
	SITE_LIMIT = 64,
	PIECE_LIMIT = 32
};

struct finder {
	struct object *object;
	const struct instruction_set *instructions;
	struct symbol_table symbols;
	struct function_sites *found;
	/* The function, its cold parts, and what it jumps to in place of returning. */
	VEC(const struct symbol *) pieces;
	bool leaves_unseen;
};

typedef void instruction_visitor(struct finder *finder, const struct instruction *instruction,
				 uint64_t entry);

static void add_site(struct finder *finder, uint64_t address, enum probe_role role)
{
	vec_for_each(site, &finder->found->sites)
		if (site->relative_address == address && site->role == role)
			return;
	vec_push(&finder->found->sites, (struct function_site){ address, role });
}

/* A breakpoint inside an instruction would harm the program, so all of it must decode exactly. */
static bool decode(struct finder *finder, const struct symbol *function, instruction_visitor *visit,
		   uint64_t entry)
{
	struct bytes code = bytes_slice(object_bytes_at(finder->object, function->relative_address),
					0, function->size_bytes);
	size_t at = 0;

	while (at < code.size) {
		struct instruction instruction = { .address = function->relative_address + at,
						   .size_bytes =
							   finder->instructions->alignment_bytes,
						   .flow = FLOW_TRAP,
						   .target_operand = OPERAND_NONE };

		finder->instructions->decode(code.data + at, code.size - at, &instruction);
		/* int3 is the only trap of one byte; any other is a byte that did not decode. */
		if (instruction.flow == FLOW_TRAP && instruction.size_bytes == 1 &&
		    code.data[at] != 0xcc)
			return false;
		if (visit)
			visit(finder, &instruction, entry);
		at += instruction.size_bytes;
	}
	return code.size && at == code.size && !function->is_unsized;
}

static void add_piece(struct finder *finder, const struct symbol *piece)
{
	vec_for_each(known, &finder->pieces)
		if (*known == piece)
			return;
	if (piece && finder->pieces.count < PIECE_LIMIT && decode(finder, piece, NULL, 0))
		vec_push(&finder->pieces, piece);
	else
		finder->leaves_unseen = true;
}

static void find_exit(struct finder *finder, const struct instruction *instruction, uint64_t entry)
{
	bool is_direct = instruction->target_operand == OPERAND_NONE;

	(void)entry;
	if (instruction->flow == FLOW_RETURN)
		add_site(finder, instruction->address, PROBE_RETURN);
	else if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH)
		add_piece(finder, is_direct
					  ? symbol_table_find(&finder->symbols, instruction->target)
					  : NULL);
}

static void find_call(struct finder *finder, const struct instruction *instruction, uint64_t entry)
{
	if (instruction->flow == FLOW_CALL && instruction->target_operand == OPERAND_NONE &&
	    instruction->target == entry && finder->found->sites.count < SITE_LIMIT)
		add_site(finder, instruction_end(instruction), PROBE_RETURNED);
}

static struct error *add_function(struct finder *finder, const struct symbol *function)
{
	finder->pieces.count = 0;
	finder->leaves_unseen = false;
	add_piece(finder, function);
	if (!finder->pieces.count)
		return error_usage("the instructions at 0x%" PRIx64
				   " cannot be told apart, so probing "
				   "them is not safe; trace its caller",
				   function->relative_address);
	add_site(finder, function->relative_address, PROBE_ENTRY);
	for (size_t i = 0; i < finder->pieces.count; i++)
		decode(finder, finder->pieces.items[i], find_exit, 0);
	/* A jump to another file returns from there, which only the function's callers see. */
	if (finder->leaves_unseen)
		vec_for_each(caller, &finder->symbols.symbols) {
			size_t count = finder->found->sites.count;

			if (!decode(finder, caller, find_call, function->relative_address))
				finder->found->sites.count = count;
		}
	return NULL;
}

static bool is_named(struct overloads *overloads, const struct symbol *symbol, const char *name)
{
	size_t length = strcspn(symbol->name, "@");

	if (strlen(name) == length && strncmp(symbol->name, name, length) == 0)
		return true;
	/* A cold part is jumped to, not called. */
	if (strstr(symbol->name, ".cold"))
		return false;
	AUTO_FREE char *readable = symbol_function_name(symbol->name);

	if (strncmp(name, readable, strlen(readable)) != 0)
		return false;
	AUTO_FREE char *whole = overloads_name(overloads, symbol->name, NULL);

	return strcmp(readable, name) == 0 || strcmp(whole, name) == 0;
}

static struct error *add_functions(struct finder *finder, const char *name)
{
	CLEANUP(overloads_deinit) struct overloads overloads = { &finder->symbols };
	uint64_t alias = symbol_table_address_of(&finder->symbols, name);

	vec_for_each(symbol, &finder->symbols.symbols)
		if ((alias && symbol->relative_address == alias) ||
		    is_named(&overloads, symbol, name))
			TRY(add_function(finder, symbol));
	if (!finder->found->sites.count)
		return error_usage("%s has no function '%s'; `nm -C` lists its functions, and one "
				   "that is always inlined has none",
				   finder->object->path, name);
	if (finder->found->sites.count > SITE_LIMIT)
		return error_usage(
			"it would need %zu probes, and the limit is %d; give one mangled "
			"name, or trace a smaller function",
			finder->found->sites.count, SITE_LIMIT);
	return NULL;
}

struct error *function_sites_find(struct object *object, const char *name,
				  const struct string_vec *symbol_directories,
				  struct function_sites *sites)
{
	struct finder finder = { object,
				 object->elf_machine == arch_aarch64.elf_machine
					 ? &aarch64_instructions
					 : &x86_64_instructions,
				 .found = sites };
	CLEANUP(object_unrefp) struct object *debug_file = NULL;

	error_warn(debug_file_find(object, symbol_directories, &debug_file));
	error_warn(symbol_table_init(&finder.symbols, object, debug_file));
	sites->is_go = go_table_init(&(struct go_table){ 0 }, object);
	struct error *error = add_functions(&finder, name);

	symbol_table_deinit(&finder.symbols);
	vec_free(&finder.pieces);
	return error;
}
