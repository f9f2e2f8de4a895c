#include "sampler/probe/function_sites.h"

#include "object/debug_file.h"
#include "object/go_table.h"
#include "sampler/function_exits.h"
#include "symbol/demangle.h"
#include "symbol/overloads.h"

/* Each probe takes the kernel some tens of milliseconds to remove. */
enum {
	SITE_LIMIT = 64
};

struct finder {
	struct exit_finder code;
	struct function_sites *found;
	uint64_t entry; /* of the function at hand */
};

static void add_site(struct finder *finder, uint64_t address, enum probe_role role)
{
	vec_for_each(site, &finder->found->sites)
		if (site->relative_address == address && site->role == role)
			return;
	vec_push(&finder->found->sites, (struct function_site){ address, role });
}

static void find_call(void *context, const struct instruction *instruction)
{
	struct finder *finder = context;

	if (instruction->flow == FLOW_CALL && instruction->target_operand == OPERAND_NONE &&
	    instruction->target == finder->entry && finder->found->sites.count < SITE_LIMIT)
		add_site(finder, instruction_end(instruction), PROBE_RETURNED);
}

static struct error *add_function(struct finder *finder, const struct symbol *function)
{
	TRY(error_advise(exit_finder_check(&finder->code, symbol_code(function)),
			 "trace its caller"));
	finder->entry = function->relative_address;
	add_site(finder, finder->entry, PROBE_ENTRY);
	exit_finder_follow(&finder->code, symbol_code(function));
	vec_for_each(exit, &finder->code.returns)
		add_site(finder, *exit, PROBE_RETURN);
	/* A jump to another file returns from there, which only the function's callers see. */
	if (finder->code.leaves_unseen)
		vec_for_each(caller, &finder->code.symbols.symbols) {
			size_t count = finder->found->sites.count;

			if (!exit_finder_decode(&finder->code, symbol_code(caller), find_call,
						finder))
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
	CLEANUP(overloads_deinit) struct overloads overloads = { &finder->code.symbols };
	uint64_t alias = symbol_table_address_of(&finder->code.symbols, name);

	vec_for_each(symbol, &finder->code.symbols.symbols)
		if ((alias && symbol->relative_address == alias) ||
		    is_named(&overloads, symbol, name))
			TRY(add_function(finder, symbol));
	if (!finder->found->sites.count)
		return error_usage("%s has no function '%s'; `nm -C` lists its functions, and one "
				   "that is always inlined has none",
				   finder->code.object->path, name);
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
	struct finder finder = { .found = sites };
	CLEANUP(object_unrefp) struct object *debug_file = NULL;

	error_warn(debug_file_find(object, symbol_directories, &debug_file));
	exit_finder_init(&finder.code, object, debug_file);
	sites->is_go = go_table_init(&(struct go_table){ 0 }, object);
	struct error *error = add_functions(&finder, name);

	exit_finder_deinit(&finder.code);
	return error;
}
