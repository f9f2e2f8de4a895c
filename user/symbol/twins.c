#include "symbol/twins.h"

#include "symbol/demangle.h"

enum {
	SHORT_NAME_BYTES = 40
};

enum linker {
	LINKER_UNKNOWN,
	LINKER_PLAIN, /* GNU ld */
	LINKER_FOLDING,
};

static enum linker linker_of(const struct symbol_table *symbols)
{
	enum linker linker = LINKER_UNKNOWN;
	struct object_section found;

	vec_for_each(file, &symbols->files) {
		if (object_find_note(*file, "GNU", NT_GNU_GOLD_VERSION).size)
			return LINKER_FOLDING;
		if (!object_find_section(*file, ".comment", &found))
			continue;
		if (memmem(found.bytes.data, found.bytes.size, "Linker: ", strlen("Linker: ")) ||
		    memmem(found.bytes.data, found.bytes.size, "mold ", strlen("mold ")))
			return LINKER_FOLDING;
		linker = LINKER_PLAIN;
	}
	return linker;
}

/* Aliases are made in C, and most are weak, have a version or begin with an underscore. */
static bool may_be_twin(const struct symbol *symbol, enum linker linker)
{
	if (symbol->is_unsized || linker == LINKER_PLAIN)
		return false;
	return symbol_is_mangled(symbol->name) ||
	       (linker == LINKER_FOLDING && !symbol->is_weak && *symbol->name != '_' &&
		!strchr(symbol->name, '@'));
}

static void add_name(struct overloads *overloads, const char *symbol, struct string_table *names)
{
	AUTO_FREE char *name = overloads_name(overloads, symbol, NULL);

	string_table_intern(names, name);
}

void twins_find(struct overloads *overloads, const struct symbol *symbol,
		struct string_table *names)
{
	const struct symbol *aliases = overloads->symbols->aliases.items;
	size_t count = overloads->symbols->aliases.count;
	size_t first =
		PARTITION_POINT(i, count, aliases[i].relative_address < symbol->relative_address);
	enum linker linker = LINKER_UNKNOWN;

	for (size_t i = first; i < count && aliases[i].relative_address == symbol->relative_address;
	     i++) {
		linker = i == first ? linker_of(overloads->symbols) : linker;
		if (!may_be_twin(symbol, linker) || !may_be_twin(&aliases[i], linker) ||
		    aliases[i].size_bytes != symbol->size_bytes)
			continue;
		if (!names->strings.count)
			add_name(overloads, symbol->name, names);
		add_name(overloads, aliases[i].name, names);
	}
	if (names->strings.count == 1)
		string_table_deinit(names);
}

char *twins_doubtful_name(const struct string_table *names)
{
	const char *first = string_table_get(names, 0), *second = string_table_get(names, 1);
	size_t others = names->strings.count - 1;

	if (others == 1 && strlen(second) <= SHORT_NAME_BYTES)
		return xasprintf("%s (or %s)", first, second);
	return xasprintf("%s (or %zu other%s)", first, others, others == 1 ? "" : "s");
}
