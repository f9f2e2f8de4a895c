#include "settings/value.h"

#include <inttypes.h>

#include "base/text.h"

#define MAX_PID (4 * 1024 * 1024) /* the kernel's PID_MAX_LIMIT */

_Static_assert(sizeof(enum symbol_detail) == sizeof(unsigned int), "choices are unsigned ints");

static char *spell_count(int64_t count)
{
	return xasprintf("%" PRId64, count);
}

static char *spell_percentage(int64_t percent)
{
	return xasprintf("%" PRId64 "%%", percent);
}

static const struct {
	struct error *(*parse)(const char *text, int64_t *value);
	char *(*spell)(int64_t value);
} number_forms[SETTING_RULES + 1] = {
	[SETTING_NUMBER] = { parse_count, spell_count },
	[SETTING_RATE] = { parse_rate, spell_count },
	[SETTING_PERCENTAGE] = { parse_percentage, spell_percentage },
	[SETTING_DURATION] = { parse_duration, spell_duration },
	[SETTING_SIZE] = { parse_size, spell_size },
};

static void *member(const struct settings *settings, const struct setting *setting)
{
	return (char *)settings + setting->offset;
}

char *setting_limits(const struct setting *setting)
{
	if (!number_forms[setting->type].spell)
		return NULL;
	AUTO_FREE char *min = number_forms[setting->type].spell(setting->min);
	AUTO_FREE char *max = number_forms[setting->type].spell(setting->max);

	return xasprintf("%s%s to %s", setting->zero_is_off ? "0, or " : "", min, max);
}

static struct error *parse_number(const struct setting *setting, const char *text, int64_t *value)
{
	AUTO_FREE char *limits = setting_limits(setting);

	TRY(error_advise(number_forms[setting->type].parse(text, value), "the range is %s",
			 limits));
	if ((*value >= setting->min && *value <= setting->max) || (!*value && setting->zero_is_off))
		return NULL;
	return error_usage("%s is out of range; the range is %s", text, limits);
}

static struct error *parse_switch(const char *text, bool *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off",
					     "on",    "n",    "y",  "0",   "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*value = i % 2;
			return NULL;
		}
	}
	return error_usage("'%s' is not true or false", text);
}

/* NULL past the last. */
static char *spell_choice(const struct setting *setting, unsigned int index)
{
	const char *choice = setting->argument;

	for (; index; index--) {
		choice = strchr(choice, '|');
		if (!choice)
			return NULL;
		choice++;
	}
	return xstrndup(choice, strcspn(choice, "|"));
}

static struct error *parse_choice(const struct setting *setting, const char *text,
				  unsigned int *value)
{
	for (*value = 0;; ++*value) {
		AUTO_FREE char *choice = spell_choice(setting, *value);

		if (!choice)
			return error_usage("'%s' is not one of %s", text, setting->argument);
		if (strcasecmp(choice, text) == 0)
			return NULL;
	}
}

/* Spaces separate too, so that `-p "$(pidof NAME)"` works. */
static struct error *parse_pids(const char *text, struct u32_vec *pids)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t old_count = pids->count;
	char *rest = copy;

	for (const char *word; (word = strtok_r(rest, ", \t\n", &rest));) {
		int64_t pid = 0;

		error_destroy(parse_count(word, &pid));
		if (pid < 1 || pid > MAX_PID)
			return error_usage("'%s' is not a process id, from 1 to %d", word, MAX_PID);
		vec_push(pids, pid);
	}
	return pids->count > old_count ? NULL : error_usage("no process id is given");
}

static struct error *parse_item(const struct setting *setting, const char *text,
				struct string_vec *items)
{
	if (!*text && (setting->type != SETTING_COMMAND || !items->count))
		return error_usage("an empty text is not allowed");
	if (setting->type == SETTING_PAIRS && (*text == '=' || !strchr(text, '=')))
		return error_usage("'%s' is not of the form NAME=VALUE", text);
	if (setting->check)
		TRY(setting->check(text));
	vec_push(items, xstrdup(text));
	vec_reserve(items, 1);
	items->items[items->count] = NULL;
	return NULL;
}

static struct error *parse_words(const struct setting *setting, const char *text,
				 struct string_vec *items)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;

	if (!text[strspn(text, ", \t")])
		return parse_item(setting, "", items);
	for (const char *word; (word = strtok_r(rest, ", \t", &rest));) {
		bool is_new = true;

		vec_for_each(item, items)
			is_new &= strcasecmp(*item, word) != 0;
		TRY(is_new ? parse_item(setting, word, items) : NULL);
	}
	return NULL;
}

struct error *setting_parse(struct settings *settings, const struct setting *setting,
			    const char *text)
{
	void *value = member(settings, setting);

	switch (setting->type) {
	case SETTING_SWITCH:
		return parse_switch(text, value);
	case SETTING_CHOICE:
		return parse_choice(setting, text, value);
	case SETTING_TEXT:
		setting_clear(settings, setting);
		*(char **)value = *text ? xstrdup(text) : NULL;
		return *text && setting->check ? setting->check(text) : NULL;
	case SETTING_PIDS:
		return parse_pids(text, value);
	case SETTING_LIST:
	case SETTING_PAIRS:
	case SETTING_COMMAND:
		return (setting->is_set_of_words ? parse_words : parse_item)(setting, text, value);
	default:
		return parse_number(setting, text, value);
	}
}

void setting_clear(struct settings *settings, const struct setting *setting)
{
	void *value = member(settings, setting);

	if (setting->type == SETTING_TEXT)
		free(TAKE(*(char **)value));
	else if (setting->type == SETTING_PIDS)
		vec_free(value);
	else if (setting->type == SETTING_LABELS)
		labels_free(value);
	else if (setting->type == SETTING_RULES)
		rules_free(value);
	else if (setting_is_list(setting))
		string_vec_free(value);
}

struct string_vec setting_spell(const struct settings *settings, const struct setting *setting)
{
	const void *value = member(settings, setting);
	struct string_vec texts = { 0 };

	switch (setting->type) {
	case SETTING_SWITCH:
		vec_push(&texts, xstrdup(*(const bool *)value ? "true" : "false"));
		break;
	case SETTING_CHOICE:
		vec_push(&texts, spell_choice(setting, *(const unsigned int *)value));
		break;
	case SETTING_TEXT:
		if (*(char *const *)value)
			vec_push(&texts, xstrdup(*(char *const *)value));
		break;
	case SETTING_PIDS:
		vec_for_each(pid, (const struct u32_vec *)value)
			vec_push(&texts, spell_count(*pid));
		break;
	case SETTING_LIST:
	case SETTING_PAIRS:
	case SETTING_COMMAND:
		vec_for_each(item, (const struct string_vec *)value)
			vec_push(&texts, xstrdup(*item));
		break;
	case SETTING_LABELS:
		vec_for_each(label, (const struct label_vec *)value)
			vec_push(&texts, xstrdup(label->name));
		break;
	case SETTING_RULES:
		vec_for_each(rule, (const struct rule_vec *)value)
			vec_push(&texts, rule_spell(rule));
		break;
	default:
		vec_push(&texts, number_forms[setting->type].spell(*(const int64_t *)value));
	}
	return texts;
}
