#include "report/choice.h"

#include <sys/param.h>

#include "base/text.h"

enum {
	CANDIDATE_LIMIT = 5,
	CANDIDATE_BYTES = 80,
};

/* The length of a name without the parameters that tell it from its overloads. */
static size_t bare_length(const char *name)
{
	const char *at = strrchr(name, ')');

	/* In Go's `(*Cart).total`, the brackets hold no parameters. */
	if (!at || at[1] == '.' || strpbrk(at, ":>}") || text_ends_with(name, "operator()"))
		return strlen(name);
	for (int depth = 0; at > name && (depth += (*at == ')') - (*at == '('));)
		at--;
	return at > name ? (size_t)(at - name) : strlen(name);
}

/* As a person would say it: `Cart<int>::total(bool)` is Cart::total, and `(*Cart).total`
 * Cart.total. */
static char *plain_name(const char *name)
{
	size_t length = bare_length(name), kept = 0, depth = 0;
	char *plain = xcalloc(length + 1, 1);

	for (size_t i = 0; i < length; i++) {
		/* Rust's `<Cart as Priced>::total` opens with a bracket that holds no arguments. */
		if ((name[i] == '<' && i) ||
		    (!depth && *name == '<' && text_starts_with(name + i, " as ")))
			depth++;
		else if (name[i] == '>' && depth)
			depth--;
		else if (!depth && !strchr("<>(*)", name[i]))
			plain[kept++] = name[i];
	}
	while (kept && plain[kept - 1] == ':')
		plain[--kept] = '\0';
	return plain;
}

/* Whether `wanted` is the first `length` bytes of the name, but for some outer scopes. */
static bool is_tail(const char *name, size_t length, const char *wanted)
{
	size_t start = length - strlen(wanted);

	return start <= length && text_starts_with(name + start, wanted) &&
	       (!start || strchr(":./ ", name[start - 1]));
}

enum fit {
	FIT_NONE,
	FIT_PART,
	FIT_PLAIN_TAIL,
	FIT_TAIL,
	FIT_BARE,
	FIT_WHOLE,
};

int function_fit(const char *name, const char *wanted)
{
	if (strcmp(name, wanted) == 0)
		return FIT_WHOLE;
	if (is_tail(name, bare_length(name), wanted))
		return bare_length(name) == strlen(wanted) ? FIT_BARE : FIT_TAIL;
	AUTO_FREE char *plain = plain_name(name);

	if (is_tail(plain, strlen(plain), wanted))
		return FIT_PLAIN_TAIL;
	return strstr(name, wanted) ? FIT_PART : FIT_NONE;
}

struct candidate {
	double weight;
	const char *name;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: strcmp(a->name, b->name);
}

/* A long name keeps its two ends. */
static char *quoted(const char *name)
{
	size_t length = strlen(name), half = CANDIDATE_BYTES / 2;
	AUTO_FREE char *text = length > CANDIDATE_BYTES ? xasprintf("'%.*s…%s'", (int)half, name,
								    name + length - half)
							: xasprintf("'%s'", name);

	return text_repaired(text, strlen(text));
}

struct candidate_vec VEC_OF(struct candidate);

/* Overloads are one candidate. `names` has those that there are. */
static void add_candidate(struct candidate_vec *candidates, struct string_table *names,
			  struct candidate candidate)
{
	if (string_table_intern_bytes(names, candidate.name, bare_length(candidate.name)) ==
	    candidates->count)
		vec_push(candidates, candidate);
}

static struct error *check_candidates(struct candidate_vec *candidates, const char *wanted)
{
	CLEANUP(string_vec_free) struct string_vec shown = { 0 };

	if (!candidates->count)
		return error_new("no function in the profile has '%s' in its name", wanted);
	if (candidates->count == 1)
		return NULL;
	vec_sort(candidates, compare_candidates);
	for (size_t i = 0; i < candidates->count && i < CANDIDATE_LIMIT; i++)
		vec_push(&shown, quoted(candidates->items[i].name));
	AUTO_FREE char *list = string_vec_join(&shown, ", ");

	return error_new(
		"%zu functions have '%s' in their names, such as %s; give more of the name",
		candidates->count, wanted, list);
}

struct error *check_one_function(const struct string_vec *fitting, const char *wanted)
{
	CLEANUP(string_table_deinit) struct string_table names = { 0 };
	CLEANUP(vec_free) struct candidate_vec candidates = { 0 };

	vec_for_each(name, fitting)
		add_candidate(&candidates, &names, (struct candidate){ 0, *name });
	return check_candidates(&candidates, wanted);
}

struct error *choose_functions(const struct tally *tally, const char *wanted, bool *is_chosen)
{
	CLEANUP(string_table_deinit) struct string_table names = { 0 };
	CLEANUP(vec_free) struct candidate_vec candidates = { 0 };
	AUTO_FREE struct cost *costs =
		tally_groups(tally, tally->function_of_stack, tally->functions.count);
	int best = FIT_PART;

	for (uint32_t i = 0; i < tally->functions.count; i++)
		best = MAX(best, function_fit(tally_function_name(tally, i), wanted));
	for (uint32_t i = 0; i < tally->functions.count; i++) {
		const char *name = tally_function_name(tally, i);

		is_chosen[i] = function_fit(name, wanted) == best;
		if (is_chosen[i])
			add_candidate(&candidates, &names,
				      (struct candidate){ costs[i].total.measured, name });
	}
	return check_candidates(&candidates, wanted);
}
