#include "symbol/naming.h"

#include "object/go_table.h"
#include "symbol/answer.h"
#include "symbol/demangle.h"
#include "symbol/dwarf/source_map.h"
#include "symbol/machine_function.h"
#include "symbol/twins.h"

enum {
	FRAME_LIMIT = SOURCE_MAP_FRAME_LIMIT
};

struct naming {
	const struct symbolizer_options *options;
	const struct object *object;
	struct symbol_table symbols;
	struct overloads overloads;
	struct function_bounds *bounds;
	struct go_table go;
	bool is_go;
	bool wants_lines;
	struct source_map *source_map; /* may be NULL */

	/* The latest address's, since the next is likely to share them. */
	struct machine_function function;
	char *function_name, *piece_name, *doubtful_name;
	struct string_table twins;
	const char *function_file; /* for a function that is declared nowhere: its first line's */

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

static void leave_function(struct naming *naming)
{
	free(TAKE(naming->function_name));
	free(TAKE(naming->piece_name));
	free(TAKE(naming->doubtful_name));
	string_table_deinit(&naming->twins);
	naming->function_file = NULL;
}

static void enter_function(struct naming *naming, const struct machine_function *function)
{
	const struct symbol *symbol =
		symbol_table_find(&naming->symbols, function->relative_address);

	leave_function(naming);
	naming->function = *function;
	if (function->symbol && !function->is_stub) {
		naming->function_name = overloads_name(&naming->overloads, function->symbol, NULL);
		naming->piece_name = symbol_piece_name(function->symbol);
	} else if (function->symbol) {
		AUTO_FREE char *target = symbol_function_name(function->symbol);

		naming->function_name = xasprintf("%s@plt", target);
	} else {
		naming->function_name = xasprintf("fun_%" PRIx64, function->relative_address);
	}
	if (symbol && symbol->name == function->symbol)
		twins_find(&naming->overloads, symbol, &naming->twins);
	if (naming->twins.strings.count)
		naming->doubtful_name = twins_doubtful_name(&naming->twins);
	/* Only between functions, so that none has a file at some addresses and not at others. */
	naming->wants_lines &= !is_hurried(naming);
}

static void name_from_symbols(struct naming *naming, uint64_t relative_address,
			      struct answer *answer)
{
	struct machine_function function;

	if (!machine_function_find(naming->object, &naming->symbols, naming->bounds,
				   relative_address, &function))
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

static struct source_frame source_frame_of(const struct dw_frame *frame)
{
	const struct dw_position *position = &frame->position;
	struct source_frame out = { frame->function, frame->file ?: position->file,
				    .function_line = frame->file ? frame->function_line : 0 };

	/* Paths are interned. */
	if (position->file != out.file) {
		out.other_file = position->file;
		out.other_line = position->file ? position->line : 0;
	} else if (position->file) {
		out.line = position->line;
		out.column = position->column;
	}
	return out;
}

static void add_source_frames(struct naming *naming, size_t index, struct answer *answer)
{
	struct dw_frame frames[FRAME_LIMIT], *outermost;
	size_t count = source_map_frames(naming->source_map, index, frames);

	answer->info.callee = source_map_callee(naming->source_map, index);
	if (!count)
		return;
	outermost = &frames[count - 1];
	answer->info.is_named |= outermost->function != NULL;
	outermost->function = outermost->function ?: answer->frame.function;
	if (!outermost->file && answer->info.symbol) {
		naming->function_file = naming->function_file ?: outermost->position.file;
		outermost->file = naming->function_file;
	}
	for (size_t i = 0; i < count; i++)
		naming->frames[count - 1 - i] = source_frame_of(&frames[i]);
	answer->info.frames = naming->frames;
	answer->info.frame_count = count;
}

static void show_doubt(struct naming *naming, struct answer *answer)
{
	struct source_frame *first =
		answer->info.frames == naming->frames ? naming->frames : &answer->frame;

	answer->info.twins = &naming->twins;
	answer->info.described_twin = first->function;
	first->function = naming->doubtful_name;
}

struct error *name_addresses(const struct symbolizer_options *options,
			     const struct naming_files *files, const uint64_t *addresses,
			     size_t count, symbol_visitor *visit, void *context)
{
	struct naming naming = { options, files->object };
	struct error *error = symbol_table_init(&naming.symbols, files->object, files->debug_file);
	bool has_sought_lines = false;

	naming.overloads.symbols = &naming.symbols;
	naming.bounds = function_bounds_create(files->object);
	naming.is_go = go_table_init(&naming.go, files->object);
	naming.wants_lines = options->detail == SYMBOL_DETAIL_LINES && !is_hurried(&naming);
	for (size_t i = 0; i < count; i++) {
		struct answer answer;

		answer_init(&answer, addresses[i]);
		if (!name_from_go(&naming, addresses[i], &answer)) {
			name_from_symbols(&naming, addresses[i], &answer);
			/* Not before, since a Go program's addresses seldom need its DWARF. */
			if (naming.wants_lines && !has_sought_lines)
				naming.source_map =
					source_map_create(files, options->directories,
							  &naming.overloads, addresses, count);
			has_sought_lines = true;
			if (naming.wants_lines && naming.source_map)
				add_source_frames(&naming, i, &answer);
			if (answer.info.symbol && naming.doubtful_name)
				show_doubt(&naming, &answer);
		}
		visit(context, i, &answer.info);
	}
	error_keep_first(&error, source_map_destroy(naming.source_map));
	function_bounds_destroy(naming.bounds);
	symbol_table_deinit(&naming.symbols);
	overloads_deinit(&naming.overloads);
	leave_function(&naming);
	return error;
}
