#include "settings/settings.h"

#include <assert.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "settings/session.h"
#include "settings/syntax.h"

static void set_default(struct settings *settings, const struct setting *setting)
{
	const char *initial = setting_default(setting, settings->use);
	CLEANUP(error_destroyp) struct error *error = NULL;

	setting_clear(settings, setting);
	if (initial)
		error = setting_parse(settings, setting, initial);
	assert(!error);
}

void settings_init(struct settings *settings, enum settings_use use)
{
	*settings = (struct settings){ .use = use };
	for_each_setting(setting)
		set_default(settings, setting);
}

void settings_deinit(struct settings *settings)
{
	for_each_setting(setting)
		setting_clear(settings, setting);
	free(TAKE(settings->file));
}

static bool is_for_daemon(struct draft *draft)
{
	for_each_setting(setting)
		if (setting->only_for == SETTINGS_FOR_RECORD && draft_origin(draft, setting)->line)
			return false;
	return draft->settings->file_has_continuous;
}

struct error *settings_from_file(struct settings *settings, const char *path)
{
	struct draft draft = { .settings = settings };

	settings_init(settings, SETTINGS_FOR_RECORD);
	TRY(session_load(&draft, path));
	if (is_for_daemon(&draft)) {
		settings->use = SETTINGS_FOR_DAEMON;
		for_each_setting(setting)
			if (!draft_origin(&draft, setting)->line)
				set_default(settings, setting);
	}
	return draft_finish(&draft);
}

struct error *settings_load_labels(const char *path, struct label_vec *labels)
{
	CLEANUP(settings_deinit) struct settings settings;

	TRY(settings_from_file(&settings, path));
	if (!settings.labels.count)
		return error_usage("%s has no labels; list them under the key `labels`", path);
	labels_free(labels);
	*labels = settings.labels;
	settings.labels = (struct label_vec){ 0 };
	return NULL;
}

char *settings_expand_output(const struct settings *settings, const char *output, int64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_SECOND;
	char date[32], time[32];
	struct utsname system;
	struct tm utc;
	VEC(char) name = { 0 };

	uname(&system);
	gmtime_r(&seconds, &utc);
	strftime(date, sizeof(date), "%Y-%m-%d", &utc);
	strftime(time, sizeof(time), "%Y%m%dT%H%M%SZ", &utc);
	const char *const fields[][2] = {
		{ "{name}", settings->name ?: "profile" },
		{ "{host}", system.nodename },
		{ "{date}", date },
		{ "{time}", time },
	};

	while (*output) {
		size_t i = 0;

		while (i < ARRAY_SIZE(fields) && !text_starts_with(output, fields[i][0]))
			i++;
		if (i == ARRAY_SIZE(fields)) {
			vec_push(&name, *output++);
			continue;
		}
		for (const char *c = fields[i][1]; *c; c++)
			vec_push(&name, *c == '/' ? '_' : *c);
		output += strlen(fields[i][0]);
	}
	vec_push(&name, '\0');
	return name.items;
}

static char *without_secret(const struct setting *setting, const char *text)
{
	if (!setting->is_secret)
		return xstrdup(text);
	if (setting->type == SETTING_PAIRS)
		return xstrndup(text, strcspn(text, "="));
	return url_without_secrets(text);
}

void settings_add_facts(const struct settings *settings, struct profile *profile)
{
	for_each_setting(setting) {
		CLEANUP(string_vec_free) struct string_vec texts = setting_spell(settings, setting);

		if (!texts.count || !setting_applies(setting, settings->use))
			continue;
		vec_for_each(text, &texts) {
			AUTO_FREE char *whole = *text;

			*text = without_secret(setting, whole);
		}
		AUTO_FREE char *value =
			string_vec_join(&texts, setting->type == SETTING_COMMAND ? " " : ", ");

		profile_add_text_fact(profile, SETTINGS_SECTION, setting->key, value);
	}
}
