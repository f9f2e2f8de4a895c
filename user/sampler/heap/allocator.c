#include "sampler/heap/allocator.h"

#include "base/text.h"
#include "sampler/function_exits.h"
#include "sampler/heap/entry_site.h"

enum {
	PREFIXED = 1, /* without an allocator's prefix, the name could be anyone's */
	THROWS = 2,
	OPERATOR = 4,
};

struct function_kind {
	const char *name; /* with a `*` at its end for any ending */
	struct heap_arguments arguments;
	uint8_t flags;
};

/* jemalloc's as it is built by itself and for Rust, tcmalloc's and mimalloc's. */
static const char *const prefixes[] = { "je_", "_rjem_", "tc_", "mi_" };

/* The first that matches counts. */
static const struct function_kind kinds[] = {
	{ "malloc", { .size = 1 } },
	{ "calloc", { .count = 1, .size = 2 } },
	{ "realloc", { .block = 1, .size = 2 } },
	{ "reallocf", { .block = 1, .size = 2 } },
	{ "reallocarray", { .block = 1, .count = 2, .size = 3 } },
	{ "aligned_alloc", { .size = 2 } },
	{ "memalign", { .size = 2 } },
	{ "posix_memalign", { .result = 1, .size = 3 } },
	{ "valloc", { .size = 1 } },
	{ "pvalloc", { .size = 1 } },
	{ "free", { .block = 1 } },
	{ "cfree", { .block = 1 } },
	{ "free_sized", { .block = 1 } },
	{ "free_aligned_sized", { .block = 1 } },
	/* jemalloc */
	{ "mallocx", { .size = 1 } },
	{ "rallocx", { .block = 1, .size = 2 } },
	{ "dallocx", { .block = 1 } },
	{ "sdallocx", { .block = 1 } },
	/* tcmalloc and mimalloc */
	{ "malloc_skip_new_handler", { .size = 1 }, PREFIXED },
	{ "malloc_small", { .size = 1 }, PREFIXED },
	{ "malloc_aligned*", { .size = 1 }, PREFIXED },
	{ "zalloc*", { .size = 1 }, PREFIXED },
	{ "mallocn", { .count = 1, .size = 2 }, PREFIXED },
	{ "calloc_aligned*", { .count = 1, .size = 2 }, PREFIXED },
	{ "realloc_aligned*", { .block = 1, .size = 2 }, PREFIXED },
	{ "rezalloc*", { .block = 1, .size = 2 }, PREFIXED },
	{ "reallocn", { .block = 1, .count = 2, .size = 3 }, PREFIXED },
	{ "recalloc*", { .block = 1, .count = 2, .size = 3 }, PREFIXED },
	{ "free_size*", { .block = 1 }, PREFIXED },
	{ "free_aligned", { .block = 1 }, PREFIXED },
	{ "delete*", { .block = 1 }, PREFIXED },
	{ "new_reallocn", { .block = 1, .count = 2, .size = 3 }, PREFIXED | THROWS },
	{ "new_realloc", { .block = 1, .size = 2 }, PREFIXED | THROWS },
	{ "new_n", { .count = 1, .size = 2 }, PREFIXED | THROWS },
	{ "new", { .size = 1 }, PREFIXED | THROWS },
	{ "new_aligned", { .size = 1 }, PREFIXED | THROWS },
	{ "newarray", { .size = 1 }, PREFIXED | THROWS },
	{ "newarray_aligned", { .size = 1 }, PREFIXED | THROWS },
	{ "new_nothrow", { .size = 1 }, PREFIXED | THROWS },
	{ "new_aligned_nothrow", { .size = 1 }, PREFIXED | THROWS },
	/* C++'s operators, but for the forms that take a place */
	{ "_Znwm", { .size = 1 }, OPERATOR | THROWS },
	{ "_Znam", { .size = 1 }, OPERATOR | THROWS },
	{ "_ZnwmSt11align_val_t", { .size = 1 }, OPERATOR | THROWS },
	{ "_ZnamSt11align_val_t", { .size = 1 }, OPERATOR | THROWS },
	{ "_ZnwmRKSt9nothrow_t", { .size = 1 }, OPERATOR },
	{ "_ZnamRKSt9nothrow_t", { .size = 1 }, OPERATOR },
	{ "_ZnwmSt11align_val_tRKSt9nothrow_t", { .size = 1 }, OPERATOR },
	{ "_ZnamSt11align_val_tRKSt9nothrow_t", { .size = 1 }, OPERATOR },
	{ "_ZdlPv", { .block = 1 }, OPERATOR },
	{ "_ZdaPv", { .block = 1 }, OPERATOR },
	{ "_ZdlPvm*", { .block = 1 }, OPERATOR },
	{ "_ZdaPvm*", { .block = 1 }, OPERATOR },
	{ "_ZdlPvSt11align_val_t*", { .block = 1 }, OPERATOR },
	{ "_ZdaPvSt11align_val_t*", { .block = 1 }, OPERATOR },
	{ "_ZdlPvRKSt9nothrow_t", { .block = 1 }, OPERATOR },
	{ "_ZdaPvRKSt9nothrow_t", { .block = 1 }, OPERATOR },
};

struct function {
	uint64_t relative_address; /* the key */
	uint64_t size_bytes;
	struct heap_arguments arguments;
	uint8_t flags; /* of all its names together */
	bool has_c_name, aligns;
};

static bool matches(const char *pattern, const char *name)
{
	for (; *pattern && *pattern == *name; name++)
		pattern++;
	/* What follows a dot is a part or a variant that the compiler made, with other arguments.
	 */
	return *pattern == '*' ? !strchr(name, '.') : !*pattern && (!*name || *name == '@');
}

static const struct function_kind *kind_of(const char *name)
{
	size_t skipped = 0;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			skipped = strlen(prefixes[i]);
	for (const struct function_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
		if (matches(kind->name, name + skipped) && (skipped || !(kind->flags & PREFIXED)))
			return kind;
	return NULL;
}

static struct table find_functions(const struct object *object)
{
	struct table functions = TABLE_INIT(uint64_t, struct function);

	for (size_t part = 0; object->is_64_bit && part < SYMBOLS_KIND_COUNT; part++) {
		const struct object_symbols *symbols = &object->symbols[part];

		for (size_t i = 0; i < symbols->count; i++) {
			Elf64_Sym entry = symbols->entries[i];

			if (ELF64_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF)
				continue;
			const struct function_kind *kind =
				kind_of(object_string(symbols->names, entry.st_name));
			uint64_t address = entry.st_value - object->base_virtual_address;

			if (!kind)
				continue;
			struct function *function = table_add(&functions, &address, NULL);

			function->size_bytes = entry.st_size;
			function->arguments = kind->arguments;
			function->flags |= kind->flags;
			function->aligns |= strstr(kind->name, "align") != NULL;
			function->has_c_name |= !(kind->flags & OPERATOR);
		}
	}
	return functions;
}

/* Operators alone, as in a C++ library, take their blocks from another file. */
bool allocator_is_in(const struct object *object)
{
	CLEANUP(table_deinit) struct table functions = find_functions(object);

	table_for_each(struct function, function, &functions)
		if (function->has_c_name && function->arguments.size)
			return true;
	return false;
}

struct planner {
	struct exit_finder finder;
	struct table functions;
	bool may_use_return_probes;
	/* Of the function at hand. */
	const struct function *function;
	bool hands_on;
};

/* Whether all of its work is seen in another function: it jumps there at once, or is a C++
 * library's `new`, which calls malloc(). */
static void find_hand_over(void *context, const struct instruction *instruction)
{
	struct planner *planner = context;
	const struct function *function = planner->function;
	const struct function *callee = table_find(&planner->functions, &instruction->target);

	if (!callee || callee == function || instruction->target_operand != OPERAND_NONE)
		return;
	planner->hands_on |= instruction->flow == FLOW_JUMP
				     ? instruction->address == function->relative_address
				     : instruction->flow == FLOW_CALL && !function->has_c_name &&
					       function->arguments.size && callee->arguments.size;
}

static void add_site(struct allocator_sites *sites, uint64_t address, union heap_site meaning)
{
	vec_for_each(site, sites)
		if (site->relative_address == address && site->meaning.role == meaning.role)
			return;
	vec_push(sites, (struct allocator_site){ address, meaning });
}

/* Whether the address is in another function that allocates, whose calls are seen by themselves. */
static bool is_in_other(const struct planner *planner, uint64_t address)
{
	table_for_each(struct function, other, &planner->functions)
		if (other != planner->function && other->arguments.size &&
		    address - other->relative_address < other->size_bytes)
			return true;
	return false;
}

/* A return probe takes the place of the return address, which an exception could not get past. */
static struct error *add_function(struct planner *planner, const struct function *function,
				  struct allocator_sites *sites)
{
	struct code_range code = { function->relative_address, function->size_bytes };

	planner->function = function;
	planner->hands_on = false;
	TRY(exit_finder_check(&planner->finder, code));
	exit_finder_decode(&planner->finder, code, find_hand_over, planner);
	if (planner->hands_on)
		return NULL;
	union heap_site entry = { .role = HEAP_ENTRY,
				  .has_return_probe = planner->may_use_return_probes &&
						      function->arguments.size &&
						      !(function->flags & THROWS),
				  .aligns = function->aligns,
				  .arguments = function->arguments };
	uint64_t address = entry_site_choose(&planner->finder, code, &entry.arguments);

	add_site(sites, address, entry);
	if (!function->arguments.size)
		return NULL;
	if (entry.has_return_probe) {
		add_site(sites, address, (union heap_site){ .role = HEAP_RETURNED });
		return NULL;
	}
	exit_finder_follow(&planner->finder, code);
	vec_for_each(exit, &planner->finder.returns)
		if (!is_in_other(planner, *exit))
			add_site(sites, *exit, (union heap_site){ .role = HEAP_LEAVING });
	return NULL;
}

/*
 * Returns, then frees, then what frees and allocates, then the rest. Entries with a return probe
 * stand together, so that they can share a link.
 */
static int rank(const struct allocator_site *site)
{
	const struct heap_arguments *arguments = &site->meaning.arguments;

	if (site->meaning.role != HEAP_ENTRY)
		return site->meaning.role == HEAP_LEAVING;
	if (site->meaning.has_return_probe)
		return 4 + !arguments->block;
	return !arguments->size ? 2 : arguments->block ? 3 : 6;
}

static int compare_sites(const void *a, const void *b)
{
	return COMPARE(rank(a), rank(b));
}

struct error *allocator_find_sites(struct object *object, bool may_use_return_probes,
				   struct allocator_sites *sites)
{
	struct planner planner = { .functions = find_functions(object),
				   .may_use_return_probes = may_use_return_probes };
	struct error *error = NULL;

	exit_finder_init(&planner.finder, object, NULL);
	planner.finder.follows_stubs = true;
	table_for_each(struct function, function, &planner.functions)
		error = error ?: add_function(&planner, function, sites);
	vec_sort(sites, compare_sites);
	exit_finder_deinit(&planner.finder);
	table_deinit(&planner.functions);
	return error;
}
