#include "settings/variables.h"

#include "base/vec.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct error *variables_expand(char **text)
{
	AUTO_FREE char *original = TAKE(*text);
	struct error *error = NULL;
	VEC(char) result = { 0 };

	for (const char *at = original; *at;) {
		bool is_escaped = at[0] == '$' && at[1] == '$';
		const char *open = at + is_escaped;
		size_t length =
			open[0] == '$' && open[1] == '{' ? strspn(open + 2, NAME_LETTERS) : 0;

		if (!length || open[2 + length] != '}') {
			vec_push(&result, *at++);
			continue;
		}
		AUTO_FREE char *name = xstrndup(open + 2, length);
		const char *value = getenv(name), *end = open + length + strlen("${}");
		const char *kept = value ? open : at;

		if (value && !is_escaped)
			vec_append(&result, value, strlen(value));
		else
			vec_append(&result, kept, end - kept);
		if (!value && !is_escaped)
			error_keep_first(
				&error,
				error_usage(
					"the environment has no %s, so ${%s} is taken as it stands",
					name, name));
		at = end;
	}
	vec_push(&result, '\0');
	*text = result.items;
	return error;
}
