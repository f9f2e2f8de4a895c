/* Prints docs/settings.md, the reference that follows from the table of settings. */
#include "settings/value.h"

static const char *const type_names[] = {
	[SETTING_SWITCH] = "true or false",
	[SETTING_NUMBER] = "number",
	[SETTING_RATE] = "rate",
	[SETTING_PERCENTAGE] = "percentage",
	[SETTING_DURATION] = "duration",
	[SETTING_SIZE] = "size",
	[SETTING_CHOICE] = "one of the flag's words",
	[SETTING_TEXT] = "text",
	[SETTING_PIDS] = "list",
	[SETTING_LIST] = "list",
	[SETTING_PAIRS] = "names with values",
	[SETTING_COMMAND] = "list of words",
	[SETTING_LABELS] = "list of labels",
	[SETTING_RULES] = "list of rules",
};

static void print_flags(const struct setting *setting)
{
	for (const char *letter = setting->letters; letter && *letter; letter++)
		printf("`-%c`, ", *letter);
	if (setting->type == SETTING_SWITCH) {
		printf("`--[no-]%s`", setting->flag);
		return;
	}
	if (!setting->argument)
		return;
	printf("`--%s ", setting->flag ?: "");
	for (const char *c = setting->argument; *c; c++)
		printf("%s%c", *c == '|' ? "\\" : "", *c);
	putchar('`');
}

static void print_row(const struct setting *setting)
{
	AUTO_FREE char *limits = setting_limits(setting);

	printf("| `%s` | ", setting->key);
	print_flags(setting);
	printf(" | %s%s%s | %s", type_names[setting->type], limits ? ": " : "", limits ?: "",
	       setting->initial ?: "");
	if (setting->daemon_initial)
		printf("; daemon: %s", setting->daemon_initial);
	printf(" | %s%s |\n", setting->help,
	       setting->only_for == SETTINGS_FOR_RECORD ? " (`record` only)" : "");
}

int main(void)
{
	puts("<!-- Generated from user/settings/catalog.c by `make settings-reference`. -->\n"
	     "# Settings\n\n"
	     "Each setting of `record` and `daemon` has a key and a flag. Dots in a key stand for "
	     "nesting.\nThe keys under `continuous` are for the daemon. "
	     "[Sessions](sessions.md) explains the file.");
	for (const struct setting_group *group = setting_groups; group->title; group++) {
		printf("\n## %s\n\n| Key | Flag | Value | Default | Meaning |\n"
		       "|---|---|---|---|---|\n",
		       group->title);
		for_each_setting(setting)
			if (setting_group(setting) == group)
				print_row(setting);
	}
	return 0;
}
