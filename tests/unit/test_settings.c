#include "support/test.h"

#include "base/text.h"
#include "settings/session.h"

#define ARGUMENTS(...) ((const char *[]){ __VA_ARGS__, NULL })

/* A file with this text, for as long as the stream is open. */
static char *path_of(FILE *file, const char *text)
{
	fputs(text, file);
	fflush(file);
	return xasprintf("/proc/self/fd/%d", fileno(file));
}

static struct error *load(struct settings *settings, enum settings_use use, const char *yaml,
			  const char *const *arguments)
{
	CLEANUP(fclosep) FILE *file = tmpfile();
	CLEANUP(string_vec_free) struct string_vec argv = { 0 };

	vec_push(&argv, xstrdup("test"));
	vec_push(&argv, xstrdup("-c"));
	vec_push(&argv, path_of(file, yaml));
	for (; *arguments; arguments++)
		vec_push(&argv, xstrdup(*arguments));
	vec_push(&argv, NULL);
	return settings_from_arguments(settings, use, argv.count - 1, argv.items);
}

static char *effective(enum settings_use use, const char *yaml, const char *const *arguments)
{
	CLEANUP(settings_deinit) struct settings settings;
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	assert_ok(load(&settings, use, yaml, arguments));
	assert_ok(session_write(&settings, out));
	fclose(out);
	return text;
}

/* `a.b` and `1` give `a: {b: 1}`. */
static char *nested(const char *key, const char *value)
{
	const char *dot = strchr(key, '.');

	if (!dot)
		return xasprintf("%s: %s", key, value);
	AUTO_FREE char *inner = nested(dot + 1, value);

	return xasprintf("%.*s: {%s}", (int)(dot - key), key, inner);
}

/* A valid value that is not the default. */
static char *example(const struct setting *setting, enum settings_use use)
{
	static const char *const texts[] = {
		"x", "a=b", "a:b", "a:b:c", "a.html", "[::1]:80", "http://localhost"
	};

	if (setting->type == SETTING_SWITCH)
		return xstrdup(strcmp(setting_default(setting, use), "true") ? "true" : "false");
	if (setting->type == SETTING_CHOICE)
		return text_starts_with(setting->argument, setting_default(setting, use))
			       ? xstrdup(strrchr(setting->argument, '|') + 1)
			       : xstrndup(setting->argument, strcspn(setting->argument, "|"));
	if (setting->type == SETTING_PIDS)
		return xstrdup("42");
	if (setting->max)
		return xasprintf("%ld%s", setting->max,
				 setting->type == SETTING_DURATION ? "ns" : "");
	for (size_t i = setting->type == SETTING_PAIRS;; i++) {
		CLEANUP(error_destroyp)
		struct error *error = setting->check ? setting->check(texts[i]) : NULL;

		if (!error)
			return xstrdup(texts[i]);
	}
}

/* The flags without which a setting would be refused, as having no effect. */
static const struct {
	const char *key, *first, *last;
} companions[] = {
	{ "sampling.stall_threshold", "--quiet", "--responsiveness" },
	{ "sampling.heap_interval", "--quiet", "--heap" },
	{ "continuous.triggers.heap", "--store=s", "--trigger-process-memory=1GiB" },
	{ "continuous.triggers.memory_growth_period", "--store=s", "--trigger-memory-growth=1GiB" },
	{ "continuous.triggers.cpu", "--store=s", "--trigger-service=a" },
	{ "continuous.triggers.services", "--store=s", "--trigger-cpu=90" },
	{ "continuous.triggers.cgroups", "--store=s", "--trigger-cpu=90" },
	{ "continuous.listen_token_file", "--listen=:80", "--quiet" },
};

static void check_flag_against_key(const struct setting *setting, enum settings_use use)
{
	const char *labels = "[{name: A, prefixes: [a]}]";
	bool is_labels = setting->type == SETTING_LABELS;
	CLEANUP(fclosep) FILE *file = tmpfile();
	AUTO_FREE char *value = example(setting, use), *quoted = xasprintf("'%s'", value);
	AUTO_FREE char *yaml = nested(setting->key, is_labels ? labels : quoted);
	AUTO_FREE char *path = path_of(file, yaml), *flag = NULL;
	/* What some settings are of no use without. */
	const char *first = use == SETTINGS_FOR_DAEMON ? "--store=s" : "--quiet";
	const char *last = use == SETTINGS_FOR_DAEMON ? "--push-url=http://h" : "true";

	for (size_t i = 0; i < ARRAY_SIZE(companions); i++)
		if (strcmp(setting->key, companions[i].key) == 0)
			first = companions[i].first, last = companions[i].last;
	if (setting->type == SETTING_SWITCH)
		flag = xasprintf("--%s%s", *value == 't' ? "" : "no-", setting->flag);
	else if (setting->flag)
		flag = xasprintf("--%s=%s", setting->flag, is_labels ? path : value);
	else
		flag = xstrdup(value);
	if (!setting->flag || text_starts_with(flag, "--store=") || strstr(flag, "quiet") ||
	    text_starts_with(flag, "--push-url") || strcmp(flag, "--all") == 0)
		first = last = "--per-cpu";
	if (strcmp(flag, "--all") == 0 && use == SETTINGS_FOR_DAEMON)
		return; /* it is the default, and only a command changes that */
	if (strstr(flag, "--listen-certificate-file") || strstr(flag, "--listen-key-file"))
		return; /* each needs the other, so there is nothing to compare one with */
	if (strstr(flag, "--listen-page"))
		return; /* it needs three others; test_page_route.py gives them */
	if (strcmp(flag, "--all") == 0)
		last = "true";
	/* A watched service is refused without a condition. */
	AUTO_FREE char *neither = effective(
		use, "{}", ARGUMENTS(first, strstr(last, "--trigger-service") ? NULL : last));
	AUTO_FREE char *by_key = effective(use, yaml, ARGUMENTS(first, last));
	AUTO_FREE char *by_flag = setting->flag ? effective(use, "{}", ARGUMENTS(flag, first, last))
						: effective(use, "{}", ARGUMENTS(first, flag));
	AUTO_FREE char *again = effective(use, by_flag, ARGUMENTS(NULL));

	assert_string_equal(by_flag, by_key);
	assert_string_not_equal(by_flag, neither);
	assert_string_equal(again, by_flag);
}

TEST(every_flag_does_what_its_key_does_and_is_written_back)
{
	for (enum settings_use use = SETTINGS_FOR_RECORD; use <= SETTINGS_FOR_DAEMON; use++)
		for_each_setting(setting)
			if (setting_applies(setting, use) && setting->type != SETTING_RULES)
				check_flag_against_key(setting, use);
}

TEST(flags_override_the_file_and_replace_its_lists)
{
	CLEANUP(settings_deinit) struct settings settings;

	assert_ok(load(&settings, SETTINGS_FOR_RECORD,
		       "sampling: {rate: 5, off_cpu: no}\nduration: 3\n"
		       "targets: {all: true, command: [a, b]}\noutput: [a.json, b.json]",
		       ARGUMENTS("-F7", "--off-cpu", "-oc.json", "-od.html", "-p1,2", "ls", "-a")));
	assert_int_equal(settings.sampling.rate_hz, 7);
	assert_true(settings.sampling.off_cpu);
	assert_int_equal(settings.duration_ns, 3 * NS_PER_SECOND);
	assert_false(settings.targets.all);
	assert_int_equal(settings.targets.include.pids.count, 2);
	assert_int_equal(settings.outputs.count, 2);
	assert_string_equal(settings.outputs.items[0], "c.json");
	assert_string_equal(settings.targets.command.items[1], "-a");
	assert_null(settings.targets.command.items[2]);
}

TEST(facts_hold_no_secrets)
{
	static const char *const yaml[] = {
		[SETTINGS_FOR_RECORD] = "targets: {command: a, environment: {TOKEN: hunter2}}",
		[SETTINGS_FOR_DAEMON] =
			"continuous: {push: {url: 'http://u:hunter2@h/?k=hunter2'}}",
	};

	for (enum settings_use use = SETTINGS_FOR_RECORD; use <= SETTINGS_FOR_DAEMON; use++) {
		CLEANUP(profile_destroyp) struct profile *profile = profile_create();
		CLEANUP(settings_deinit) struct settings settings;

		assert_ok(load(&settings, use, yaml[use], ARGUMENTS(NULL)));
		settings_add_facts(&settings, profile);
		AUTO_FREE char *strings = string_vec_join(&profile->strings.strings, "\n");

		assert_null(strstr(strings, "hunter2"));
		assert_non_null(
			strstr(strings, use == SETTINGS_FOR_RECORD ? "TOKEN" : "http://h/"));
	}
}

TEST(an_output_name_is_filled_in_and_stays_in_its_folder)
{
	struct settings settings = { .name = "../a" };
	AUTO_FREE char *name = settings_expand_output(&settings, "d/{name}_{date}_{time}.json",
						      90061 * NS_PER_SECOND);

	assert_string_equal(name, "d/.._a_1970-01-02_19700102T010101Z.json");
}

TEST(quantities_are_read_as_people_type_them)
{
	static const struct {
		struct error *(*parse)(const char *text, int64_t *value);
		const char *text;
		int64_t value; /* -1 if refused */
	} cases[] = {
		{ parse_duration, "90s", 90000000000 },
		{ parse_duration, "1.5m", 90000000000 },
		{ parse_duration, "1m 30s", 90000000000 },
		{ parse_duration, "90", 90000000000 },
		{ parse_duration, ".5 MS", 500000 },
		{ parse_duration, "1m30", -1 },
		{ parse_duration, "-1s", -1 },
		{ parse_duration, "1,5s", -1 },
		{ parse_duration, "1e30d", -1 },
		{ parse_duration, "", -1 },
		{ parse_duration, "nan", -1 },
		{ parse_size, "64MiB", 67108864 },
		{ parse_size, "64m", 67108864 },
		{ parse_size, "1 GB", 1000000000 },
		{ parse_size, "0x10", -1 },
		{ parse_rate, "2.5kHz", 2500 },
		{ parse_rate, "99.5", -1 },
		{ parse_rate, "1,000", -1 },
		{ parse_rate, "1.000", -1 },
		{ parse_rate, "1000.0", 1000 },
		{ parse_percentage, "90 %", 90 },
		{ parse_percentage, "0.9", -1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int64_t value = -1;

		error_destroy(cases[i].parse(cases[i].text, &value));
		if (value != cases[i].value)
			fail_msg("'%s' gave %ld", cases[i].text, value);
	}
}
