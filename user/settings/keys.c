#include "settings/keys.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"

enum {
	LONGEST_KEY = 63
};

struct suggestion {
	char *key;
	size_t distance;
};

char *key_join(const char *section, const char *name)
{
	return xasprintf("%s%s%s", section, *section ? "." : "", name);
}

struct string_vec key_children(const char *section)
{
	AUTO_FREE char *prefix = key_join(section, "");
	struct string_vec names = { 0 };

	for_each_setting(setting) {
		if (!text_starts_with(setting->key, prefix))
			continue;
		const char *rest = setting->key + strlen(prefix);
		AUTO_FREE char *name = xstrndup(rest, strcspn(rest, "."));

		if (!names.count || strcmp(*vec_last(&names), name) != 0)
			vec_push(&names, TAKE(name));
	}
	return names;
}

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *typed, const char *key)
{
	size_t length = MIN(strlen(key), LONGEST_KEY), row[LONGEST_KEY + 1];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (tolower((unsigned char)*typed) != key[i - 1]);

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

/* Looks in `within` and below. A key in another section than the typed one counts one edit more. */
static void suggest(const char *section, const char *typed, const char *within,
		    struct suggestion *best)
{
	CLEANUP(string_vec_free) struct string_vec names = key_children(within);

	vec_for_each(name, &names) {
		AUTO_FREE char *key = key_join(within, *name);
		size_t distance = edit_distance(typed, *name) + (strcmp(within, section) != 0);

		distance = MIN(distance, edit_distance(typed, key) + 1);
		if (distance < best->distance) {
			free(best->key);
			*best = (struct suggestion){ xstrdup(key), distance };
		}
		suggest(section, typed, key, best);
	}
}

char *key_advice(const char *section, const char *name)
{
	struct suggestion best = { .distance = MAX(2, strlen(name) / 3) + 1 };
	CLEANUP(string_vec_free) struct string_vec names = key_children(section);

	if (strlen(name) <= LONGEST_KEY)
		suggest(section, name, "", &best);
	AUTO_FREE char *nearest = best.key;
	AUTO_FREE char *choices = string_vec_join(&names, ", ");

	if (strstr(name, "\u00a0"))
		return xstrdup("it holds a no-break space, where YAML needs a plain one");
	if (!nearest)
		return xasprintf("the keys here are %s", choices);
	if (strchr(name, '.'))
		return xasprintf("write %s as nested keys, without dots", nearest);
	return xasprintf("did you mean %s?", nearest);
}
