#include "symbol/overloads.h"

#include <ctype.h>

#include "base/table.h"
#include "base/text.h"
#include "symbol/demangle.h"

enum {
	FAMILY_LIMIT = 4096,
	OVERLOAD_LIMIT = 256,
};

struct overload {
	uint64_t family; /* first, as the key for sorting */
	const char *symbol;
	uint64_t name_hash; /* 0 until it is needed */
};

/*
 * Demangling a whole table would take seconds. This hashes a part of the symbol that is sure to
 * come before the parameters, so overloads are of one family, along with few others. 0 for a symbol
 * that cannot have overloads.
 */
static uint64_t family_of(const char *symbol)
{
	if (!text_starts_with(symbol, "_Z") || !symbol[2] || strchr("GTZ", symbol[2]))
		return 0;
	bool is_nested = symbol[2] == 'N';
	const char *start = symbol + 2 + strspn(symbol + 2, "NrVKROL"), *end = start;

	end += text_starts_with(end, "St") ? 2 : 0;
	while (isdigit((unsigned char)*end)) {
		size_t length = strtoul(end, (char **)&end, 10);

		end += strnlen(end, length);
		if (!is_nested)
			break;
	}
	/* The numbers of a constructor's variants are no part of its name, nor is L for "static".
	 */
	if (is_nested && !strchr("CDL", *end))
		end += strcspn(end, "E");
	return hash_bytes(start, end - start) | 1;
}

static void add_symbols(struct overloads *overloads, const struct symbol_vec *symbols)
{
	vec_for_each(symbol, symbols) {
		uint64_t family = family_of(symbol->name);

		if (family)
			vec_push(&overloads->sorted, (struct overload){ family, symbol->name });
	}
}

static uint64_t hash_name(const char *symbol)
{
	AUTO_FREE char *name = symbol_function_name(symbol);

	return hash_bytes(name, strlen(name));
}

/* Adds the symbols that have the name, which include the function's own. */
static void find_namesakes(struct overloads *overloads, uint64_t family, const char *name,
			   struct string_vec *found)
{
	uint64_t name_hash = hash_bytes(name, strlen(name));

	if (!overloads->sorted.items) {
		vec_reserve(&overloads->sorted, 1);
		add_symbols(overloads, &overloads->symbols->symbols);
		add_symbols(overloads, &overloads->symbols->aliases);
		sort_by_leading_u64(overloads->sorted.items, overloads->sorted.count,
				    sizeof(struct overload));
	}
	struct overload *all = overloads->sorted.items;
	size_t count = overloads->sorted.count;
	size_t first = PARTITION_POINT(i, count, all[i].family < family);

	for (size_t i = first; i < count && all[i].family == family && i - first < FAMILY_LIMIT;
	     i++) {
		all[i].name_hash = all[i].name_hash ?: hash_name(all[i].symbol);
		if (all[i].name_hash == name_hash)
			vec_push(found, (char *)all[i].symbol);
	}
}

/* Leaves out scopes and template arguments: "(vector const&, int)". */
static char *abridge(const char *parameters)
{
	char *brief = xcalloc(strlen(parameters) + 1, 1), *end = brief, *word = brief;
	int depth = 0;

	for (const char *at = parameters; *at; at++) {
		if (*at == '<' || depth) {
			depth += (*at == '<') - (*at == '>');
		} else if (text_starts_with(at, "(anonymous namespace)")) {
			at += strlen("(anonymous namespace)") - 1;
		} else if (*at == ':') {
			end = word;
		} else {
			*end++ = *at;
			word = strchr("(, ", *at) ? end : word;
		}
	}
	*end = '\0';
	return brief;
}

char *overloads_name(struct overloads *overloads, const char *symbol, const struct string_vec *more)
{
	CLEANUP(vec_free) struct string_vec others = { 0 };
	AUTO_FREE char *name = symbol_function_name(symbol);
	AUTO_FREE char *full = NULL;
	AUTO_FREE char *brief = NULL;
	uint64_t family = family_of(symbol);
	const char *parameters = "";

	if (family)
		find_namesakes(overloads, family, name, &others);
	if (more)
		vec_append(&others, more->items, more->count);
	for (size_t i = 0; i < others.count && i < OVERLOAD_LIMIT && parameters != full; i++) {
		if (strcmp(others.items[i], symbol) == 0)
			continue;
		AUTO_FREE char *other_full = symbol_parameters(others.items[i], name);
		AUTO_FREE char *other_brief = abridge(other_full);

		full = full ?: symbol_parameters(symbol, name);
		brief = brief ?: abridge(full);
		if (strcmp(other_full, full) != 0)
			parameters = strcmp(other_brief, brief) != 0 ? brief : full;
	}
	return xasprintf("%s%s", name, parameters);
}

void overloads_deinit(struct overloads *overloads)
{
	vec_free(&overloads->sorted);
}
