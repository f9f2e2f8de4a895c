#include "symbol/naming.h"

#include "object/go_table.h"
#include "symbol/answer.h"
#include "symbol/demangle.h"
#include "symbol/machine_function.h"

enum {
	FRAME_LIMIT = 256 /* a profile counts inline depth in one byte */
};

struct naming {
	const struct symbolizer_options *options;
	const struct object *object;
	struct symbol_table symbols;
	struct go_table go;
	bool is_go;
	bool wants_lines;

	/* The latest address's, since the next is likely to share them. */
	struct machine_function function;
	char *function_name, *piece_name;

	struct source_frame frames[FRAME_LIMIT];
};

static bool is_hurried(const struct naming *naming)
{
	return naming->options->hurry && *naming->options->hurry;
}

static bool name_from_go(struct naming *naming, uint64_t relative_address, struct answer *answer)
{
	struct go_frame frames[FRAME_LIMIT];
	struct go_function function;
	size_t count;

	if (!naming->is_go || !go_table_find(&naming->go, relative_address, &function))
		return false;
	answer->frame.function = answer->info.symbol = function.name;
	answer->info.symbol_relative_address = function.relative_address;
	answer->info.symbol_size_bytes = function.size_bytes;
	answer->info.is_named = true;
	if (naming->options->detail != SYMBOL_DETAIL_LINES)
		return true;
	count = go_function_frames(&naming->go, &function, relative_address, frames, FRAME_LIMIT);
	for (size_t i = 0; i < count; i++)
		naming->frames[count - 1 - i] =
			(struct source_frame){ frames[i].function, frames[i].file, frames[i].line,
					       .function_line = frames[i].start_line };
	answer->info.frames = naming->frames;
	answer->info.frame_count = count;
	return true;
}

static void enter_function(struct naming *naming, const struct machine_function *function)
{
	free(naming->function_name);
	free(naming->piece_name);
	naming->function = *function;
	if (function->symbol && !function->is_stub) {
		naming->function_name = symbol_function_name(function->symbol);
		naming->piece_name = symbol_piece_name(function->symbol);
	} else if (function->symbol) {
		AUTO_FREE char *target = symbol_function_name(function->symbol);

		naming->function_name = xasprintf("%s@plt", target);
		naming->piece_name = NULL;
	} else {
		naming->function_name = xasprintf("fun_%" PRIx64, function->relative_address);
		naming->piece_name = NULL;
	}
	/* Only between functions, so that none has a file at some addresses and not at others. */
	naming->wants_lines &= !is_hurried(naming);
}

static void name_from_symbols(struct naming *naming, uint64_t relative_address,
			      struct answer *answer)
{
	struct machine_function function;

	if (!machine_function_find(naming->object, &naming->symbols, relative_address, &function))
		return;
	if (!naming->function_name || function.symbol != naming->function.symbol ||
	    function.relative_address != naming->function.relative_address)
		enter_function(naming, &function);
	answer->frame.function = naming->function_name;
	answer->info.symbol = naming->piece_name ?: naming->function_name;
	answer->info.symbol_relative_address = function.relative_address;
	answer->info.symbol_size_bytes = function.size_bytes;
	answer->info.is_named = function.symbol;
}

struct error *name_addresses(const struct symbolizer_options *options,
			     const struct naming_files *files, const uint64_t *addresses,
			     size_t count, symbol_visitor *visit, void *context)
{
	struct naming naming = { options, files->object };
	struct error *error = symbol_table_init(&naming.symbols, files->object, files->debug_file);

	naming.is_go = go_table_init(&naming.go, files->object);
	for (size_t i = 0; i < count; i++) {
		struct answer answer;

		answer_init(&answer, addresses[i]);
		if (!name_from_go(&naming, addresses[i], &answer))
			name_from_symbols(&naming, addresses[i], &answer);
		visit(context, i, &answer.info);
	}
	symbol_table_deinit(&naming.symbols);
	free(naming.function_name);
	free(naming.piece_name);
	return error;
}
