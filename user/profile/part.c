#include "profile/part.h"

#include "base/text.h"
#include "base/units.h"

static void add_time(struct string_vec *words, const char *end, int64_t time_ns)
{
	vec_push(words, xasprintf("%s %.9g s", end, (double)time_ns / NS_PER_SECOND));
}

static void add_each(struct string_vec *words, const char *key, const struct string_vec *patterns)
{
	vec_for_each(pattern, patterns)
		vec_push(words, xasprintf("%s=%s", key, *pattern));
}

void profile_note_part(struct profile *profile, const struct profile_filter *filter)
{
	const char *earlier = profile_fact_text(profile, "Recording", FACT_PART);
	CLEANUP(string_vec_free) struct string_vec words = { 0 };

	if (earlier)
		vec_push(&words, xstrdup(earlier));
	if (filter->from_ns > 0)
		add_time(&words, "from", filter->from_ns);
	if (filter->has_to)
		add_time(&words, "to", filter->to_ns);
	add_each(&words, ATTRIBUTE_PROCESS, &filter->processes);
	add_each(&words, ATTRIBUTE_THREAD, &filter->threads);
	vec_for_each(condition, &filter->conditions)
		add_each(&words, condition->key, &condition->patterns);
	if (filter->marker)
		vec_push(&words, xasprintf("marker=%s", filter->marker));
	if (!words.count)
		return;
	AUTO_FREE char *typed = string_vec_join(&words, ", ");
	AUTO_FREE char *text = text_repaired(typed, strlen(typed));

	vec_keep(fact, &profile->facts, !profile_string_is(profile, fact->label, FACT_PART));
	profile_add_text_fact(profile, "Recording", FACT_PART, text);
}
