#include "daemon/announce.h"

#include "base/text.h"
#include "profile/attributes.h"
#include "settings/value.h"

enum {
	NAMED_SERVICES = 3
};

/* Takes the line. */
static void say(const struct settings *settings, char *line)
{
	AUTO_FREE char *printable = text_printable(line);

	if (!settings->quiet)
		fprintf(stderr, "%s\n", printable);
	free(line);
}

static char *spell(const struct settings *settings, const struct setting *setting)
{
	CLEANUP(string_vec_free) struct string_vec texts = setting_spell(settings, setting);

	return string_vec_join(&texts, "\n");
}

void announce_reload(const struct settings *old, const struct settings *new)
{
	CLEANUP(string_vec_free) struct string_vec changed = { 0 };

	for_each_setting(setting) {
		AUTO_FREE char *before = spell(old, setting), *after = spell(new, setting);

		if (strcmp(before, after) != 0)
			vec_push(&changed, xstrdup(setting->key));
	}
	AUTO_FREE char *keys = string_vec_join(&changed, ", ");

	say(new, xasprintf("Reloaded %s%s%s.", new->file ?: "the settings",
			   changed.count ? ", with changes to " : "", keys));
}

struct service_time {
	uint32_t group;
	uint64_t cpu_ns;
};

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct service_time *)b)->cpu_ns,
		       ((const struct service_time *)a)->cpu_ns);
}

/* "billing 71%, redis 20%"; empty if nothing ran. */
static char *busiest_services(const struct profile *profile)
{
	CLEANUP(grouping_deinit)
	struct grouping services = GROUPING_INIT(profile, ATTRIBUTE_SERVICE);
	CLEANUP(table_deinit) struct table times = TABLE_INIT(uint32_t, struct service_time);
	CLEANUP(string_vec_free) struct string_vec shares = { 0 };
	uint64_t total_ns = 0;

	vec_for_each(thread, &profile->threads) {
		if (thread->is_cpu_track)
			continue;
		vec_for_each(sample, &thread->samples) {
			if (sample->series != SERIES_CPU || !sample->value)
				continue;
			uint32_t group = grouping_find(&services, thread, sample->attributes);

			((struct service_time *)table_add(&times, &group, NULL))->cpu_ns +=
				sample->value;
			total_ns += sample->value;
		}
	}
	if (times.count)
		qsort(times.rows, times.count, sizeof(struct service_time), compare_times);
	table_for_each(struct service_time, each, &times)
		if (each->group != NO_INDEX && shares.count < NAMED_SERVICES)
			vec_push(&shares, xasprintf("%s %.0f%%",
						    string_table_get(&services.values, each->group),
						    100.0 * each->cpu_ns / total_ns));
	return string_vec_join(&shares, ", ");
}

void announce_trigger(const struct settings *settings, const struct profile *profile,
		      const char *path)
{
	AUTO_FREE char *busiest = busiest_services(profile);

	say(settings, xasprintf("Saved the trigger as %s%s%s.", path,
				*busiest ? ". Most of its CPU time went to " : "", busiest));
}
