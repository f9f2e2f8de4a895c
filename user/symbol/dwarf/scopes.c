#include "symbol/dwarf/scopes.h"

#include "symbol/demangle.h"
#include "symbol/dwarf/names.h"
#include "symbol/dwarf/ranges.h"
#include "symbol/twins.h"

enum {
	INLINE_DEPTH_LIMIT = 255
};

/* A scope in a function that holds one of the addresses. Most turn out not to be needed. */
struct candidate {
	struct dw_reference entry;
	struct dw_reference origin; /* what all copies of the function refer to, or `entry` */
	uint32_t parent, function, inline_depth;
	uint64_t call_file;
	uint32_t call_line, call_column;
	uint32_t scope; /* NO_INDEX until it is needed */
};

struct function_row {
	struct dw_reference origin;
	const struct symbol *symbol; /* of the function's out-of-line copy, if it has one */
	const char *callee;	     /* its name without the help of that */
	bool is_named;
	struct dw_scope scope;
};

struct open_scope {
	uint32_t depth;
	uint32_t candidate; /* NO_INDEX if it holds none of the addresses */
};

struct search {
	struct dw_unit *unit;
	struct overloads *overloads;
	const uint64_t *addresses;
	size_t count;
	struct dw_finding *found; /* with candidates for scopes, until the end */
	struct dw_scope_vec *scopes;

	VEC(struct candidate) candidates;
	VEC(struct open_scope) open;
	struct table functions;
	struct dw_range_vec ranges;
};

static struct candidate new_candidate(const struct dw_entry *entry)
{
	struct dw_reference self = { entry->unit, entry->offset };
	struct dw_reference origin = dw_entry_reference(entry, DW_ORIGIN);

	return (struct candidate){
		.entry = self,
		.origin = origin.unit ? origin : self,
		.parent = NO_INDEX,
		.function = NO_INDEX,
		.call_file = entry->fields[DW_CALL_FILE].form ? entry->fields[DW_CALL_FILE].number
							      : UINT64_MAX,
		.call_line = entry->fields[DW_CALL_LINE].number,
		.call_column = entry->fields[DW_CALL_COLUMN].number,
		.scope = NO_INDEX,
	};
}

/* Gives the next candidate those addresses in the ranges that `function` has, or nobody has. */
static bool claim_addresses(struct search *search, uint32_t function)
{
	bool has_claimed = false;

	vec_for_each(range, &search->ranges) {
		dw_for_each_in_range(i, search->addresses, search->count, *range) {
			uint32_t holder = search->found[i].scope;

			if (!dw_file_spend(search->unit->file, 1))
				return has_claimed;
			if (function != (holder == NO_INDEX
						 ? NO_INDEX
						 : search->candidates.items[holder].function))
				continue;
			search->found[i].scope = search->candidates.count;
			has_claimed = true;
		}
	}
	return has_claimed;
}

/* Overlapping ranges would have an entry ask who holds an address that it has just claimed. */
static uint32_t add_candidate(struct search *search, struct candidate candidate)
{
	uint32_t number = search->candidates.count, holder = candidate.function;
	bool has_claimed;

	if (holder == NO_INDEX)
		candidate.function = number;
	vec_reserve(&search->candidates, 1);
	search->candidates.items[number] = candidate;
	has_claimed = claim_addresses(search, holder);
	if (!has_claimed && holder == NO_INDEX)
		return NO_INDEX;
	return search->candidates.count++;
}

/* Takes over the name, which may be NULL. */
static const char *keep_name(const struct search *search, char *name)
{
	const char *kept = name ? dw_keep_string(search->unit->file->context, name) : NULL;

	free(name);
	return kept;
}

static void note_symbol(struct search *search, struct dw_reference origin, uint64_t entry_address)
{
	uint64_t relative_address =
		entry_address - search->overloads->symbols->files.items[0]->base_virtual_address;
	const struct symbol *symbol =
		symbol_table_find(search->overloads->symbols, relative_address);
	struct function_row *row;

	if (!symbol || symbol->relative_address != relative_address)
		return;
	row = table_add(&search->functions, &origin, NULL);
	/* The function proper has the aliases, which its pieces ("f.part.0") lack. */
	if (!row->symbol || strchr(row->symbol->name, '.'))
		row->symbol = symbol;
}

static uint32_t visit_function(struct search *search, struct dw_walk *walk)
{
	struct candidate candidate;
	struct dw_entry entry;
	uint32_t number;

	dw_walk_read(walk, &entry);
	dw_entry_ranges(&entry, &search->ranges);
	if (!search->ranges.count)
		return NO_INDEX;
	candidate = new_candidate(&entry);
	number = add_candidate(search, candidate);
	if (number != NO_INDEX || entry.fields[DW_ORIGIN].form)
		note_symbol(search, candidate.origin, search->ranges.items[0].start);
	return number;
}

static uint32_t visit_inlined_call(struct search *search, struct dw_walk *walk, uint32_t parent)
{
	struct candidate candidate;
	struct dw_entry entry;

	if (parent == NO_INDEX ||
	    search->candidates.items[parent].inline_depth == INLINE_DEPTH_LIMIT)
		return NO_INDEX;
	dw_walk_read(walk, &entry);
	dw_entry_ranges(&entry, &search->ranges);
	candidate = new_candidate(&entry);
	candidate.parent = parent;
	candidate.function = search->candidates.items[parent].function;
	candidate.inline_depth = search->candidates.items[parent].inline_depth + 1;
	return add_candidate(search, candidate);
}

static void visit_call(struct search *search, struct dw_walk *walk)
{
	struct dw_entry entry;
	uint64_t address = 0;

	dw_walk_read(walk, &entry);
	/* A caller is known by the last byte of its call. */
	if (!dw_entry_address(&entry, DW_LOW_PC, &address) || !address--)
		return;
	size_t index = PARTITION_POINT(i, search->count, search->addresses[i] < address);

	if (index == search->count || search->addresses[index] != address)
		return;
	struct dw_reference origin = dw_entry_reference(&entry, DW_ORIGIN);
	struct function_row *row = table_add(&search->functions, &origin, NULL);

	if (origin.unit && !row->callee) {
		struct dw_declaration declaration = dw_find_declaration(origin);

		row->callee = keep_name(search, dw_function_name(&declaration, search->overloads));
	}
	search->found[index].callee = row->callee;
}

static void walk_unit(struct search *search)
{
	struct dw_walk walk = dw_walk_begin(search->unit);

	while (dw_walk_next(&walk)) {
		uint32_t number;

		while (search->open.count && vec_last(&search->open)->depth >= walk.depth)
			search->open.count--;
		if ((walk.layout.tag == DW_TAG_call_site ||
		     walk.layout.tag == DW_TAG_GNU_call_site) &&
		    search->open.count && vec_last(&search->open)->candidate != NO_INDEX)
			visit_call(search, &walk);
		if (walk.layout.tag == DW_TAG_subprogram)
			number = visit_function(search, &walk);
		else if (walk.layout.tag == DW_TAG_inlined_subroutine && search->open.count)
			number = visit_inlined_call(search, &walk,
						    vec_last(&search->open)->candidate);
		else
			continue;
		vec_push(&search->open, (struct open_scope){ walk.depth, number });
	}
}

/* Not so if the compiler merged identical functions into one, whose symbol is another's. */
static bool is_alias_of(const struct symbol *symbol, const char *name)
{
	AUTO_FREE char *symbol_name = symbol_function_name(symbol->name);
	AUTO_FREE char *stem = xstrndup(name, strcspn(name, "<"));

	return strstr(symbol_name, stem) || strstr(name, symbol_name);
}

static bool has_twins(const struct search *search, const struct symbol *symbol)
{
	CLEANUP(string_table_deinit) struct string_table twins = { 0 };

	twins_find(search->overloads, symbol, &twins);
	return twins.strings.count;
}

/*
 * A function has one name, inlined or not, and where possible the one that the symbol table alone
 * would give it. C has no linkage names, nor has gcc's C++ for what is private to a file.
 */
static char *choose_name(const struct search *search, const struct dw_declaration *declaration,
			 const struct symbol *symbol, bool is_ever_inlined)
{
	if (symbol && !declaration->mangled_name &&
	    (!declaration->name || ((!is_ever_inlined || is_alias_of(symbol, declaration->name)) &&
				    !has_twins(search, symbol))))
		return overloads_name(search->overloads, symbol->name, NULL);
	return dw_function_name(declaration, search->overloads);
}

static struct dw_scope describe_function(struct search *search, const struct candidate *candidate)
{
	struct function_row *row = table_add(&search->functions, &candidate->origin, NULL);
	struct dw_declaration declaration;
	char *name;

	if (row->is_named)
		return row->scope;
	declaration = dw_find_declaration(candidate->origin);
	name = choose_name(search, &declaration, row->symbol,
			   memcmp(&candidate->origin, &candidate->entry, sizeof(row->origin)) != 0);
	row->is_named = true;
	row->scope = (struct dw_scope){
		.function = keep_name(search, name),
		.file = declaration.file,
		.function_line = declaration.line,
	};
	return row->scope;
}

static uint32_t scope_of(struct search *search, uint32_t number)
{
	struct candidate *candidate;
	struct dw_scope scope;

	if (number == NO_INDEX)
		return NO_INDEX;
	candidate = &search->candidates.items[number];
	if (candidate->scope != NO_INDEX)
		return candidate->scope;
	scope = describe_function(search, candidate);
	scope.parent = scope_of(search, candidate->parent);
	scope.call = (struct dw_position){ dw_unit_file_path(search->unit, candidate->call_file),
					   candidate->call_line, candidate->call_column };
	candidate->scope = search->scopes->count;
	vec_push(search->scopes, scope);
	return candidate->scope;
}

void dw_unit_find_scopes(struct dw_unit *unit, struct overloads *overloads,
			 const uint64_t *addresses, size_t count, struct dw_scope_vec *scopes,
			 struct dw_finding *found)
{
	struct search search = { unit,
				 overloads,
				 addresses,
				 count,
				 found,
				 scopes,
				 .functions =
					 TABLE_INIT(struct dw_reference, struct function_row) };

	for (size_t i = 0; i < count; i++)
		found[i].scope = NO_INDEX;
	walk_unit(&search);
	for (size_t i = 0; i < count; i++)
		found[i].scope = scope_of(&search, found[i].scope);
	vec_free(&search.candidates);
	vec_free(&search.open);
	vec_free(&search.ranges);
	table_deinit(&search.functions);
}
