#include "profile/rules.h"

#include "base/text.h"
#include "profile/conditions.h"
#include "profile/row_copier.h"

void rules_free(struct rule_vec *rules)
{
	vec_for_each(rule, rules) {
		string_vec_free(&rule->where);
		string_vec_free(&rule->set);
		string_vec_free(&rule->rename);
		string_vec_free(&rule->drop);
	}
	vec_free(rules);
}

static char *left_of(const char *pair)
{
	return xstrndup(pair, strcspn(pair, "="));
}

static const char *right_of(const char *pair)
{
	return strchr(pair, '=') + 1;
}

static bool is_task_key(const char *key)
{
	return strcmp(key, ATTRIBUTE_PROCESS) == 0 || strcmp(key, ATTRIBUTE_THREAD) == 0 ||
	       strcmp(key, "pid") == 0 || strcmp(key, "tid") == 0;
}

static struct error *check_removable(const char *key)
{
	if (is_task_key(key) || strcmp(key, ATTRIBUTE_SERVICE) == 0 ||
	    strcmp(key, ATTRIBUTE_HOST) == 0)
		return error_usage("every sample has a %s, so it cannot be dropped or renamed",
				   key);
	return NULL;
}

static struct error *check_pair(const char *pair, bool is_rename)
{
	AUTO_FREE char *left = left_of(pair);

	if (!*left || !strchr(pair, '=') || !*right_of(pair))
		return error_usage("'%s' is not of the form %s", pair,
				   is_rename ? "OLD=NEW" : "KEY=TEXT");
	const char *key = is_rename ? right_of(pair) : left;

	if (is_task_key(key))
		return error_usage("a sample's %s cannot be changed; set its service instead", key);
	return is_rename ? check_removable(left) : NULL;
}

struct error *rule_check(const struct attribute_rule *rule)
{
	CLEANUP(conditions_free) struct condition_vec conditions = { 0 };

	vec_for_each(text, &rule->where)
		TRY(error_wrap(conditions_parse(&conditions, *text), "where"));
	vec_for_each(pair, &rule->set)
		TRY(error_wrap(check_pair(*pair, false), "set"));
	vec_for_each(pair, &rule->rename)
		TRY(error_wrap(check_pair(*pair, true), "rename"));
	vec_for_each(key, &rule->drop)
		TRY(error_wrap(check_removable(*key), "drop"));
	if (rule->set.count || rule->rename.count || rule->drop.count)
		return NULL;
	return error_usage("this rule does nothing; give it `set`, `rename` or `drop`");
}

char *rule_spell(const struct attribute_rule *rule)
{
	static const char *const verbs[] = { "where", "set", "rename", "drop" };
	const struct string_vec *lists[] = { &rule->where, &rule->set, &rule->rename, &rule->drop };
	CLEANUP(string_vec_free) struct string_vec words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (!lists[i]->count)
			continue;
		vec_push(&words, xstrdup(verbs[i]));
		vec_push(&words, string_vec_join(lists[i], " "));
	}
	return string_vec_join(&words, " ");
}

/* A rule at work on a process, or on the samples of one thread. */
struct subject {
	struct profile *profile;
	const struct attribute_rule *rule;
	const struct condition_vec *conditions;
	const struct profile_thread *thread; /* for a process, one without a name */
};

/* The text for a sample that has this set; NULL if it lacks an attribute that the text names. */
static char *fill_in(const struct subject *subject, uint32_t set, const char *text)
{
	CLEANUP(string_vec_free) struct string_vec pieces = { 0 };

	for (const char *open, *close; (open = strchr(text, '{')) && (close = strchr(open, '}'));
	     text = close + 1) {
		AUTO_FREE char *key = xstrndup(open + 1, close - open - 1);

		vec_push(&pieces, xstrndup(text, open - text));
		vec_push(&pieces, sample_attribute(subject->profile, subject->thread, set, key));
		if (!*vec_last(&pieces))
			return NULL;
	}
	vec_push(&pieces, xstrdup(text));
	return string_vec_join(&pieces, "");
}

static bool holds(const struct subject *subject, uint32_t set)
{
	return conditions_hold(subject->conditions, subject->profile, subject->thread, set);
}

/* The set without the keys that match. Every process keeps its service. */
static uint32_t without(struct profile *profile, uint32_t set, const char *key, bool is_glob)
{
	if (set == NO_ATTRIBUTES)
		return set;
	struct profile_attributes first = *profile_attributes(profile, set);
	const char *own = profile_string(profile, first.key);

	first.rest = without(profile, first.rest, key, is_glob);
	if (strcmp(own, ATTRIBUTE_SERVICE) != 0 &&
	    (is_glob ? name_matches(key, own) : !strcmp(key, own)))
		return first.rest;
	return profile_add_attributes(profile, first);
}

static uint32_t rename_and_drop(const struct subject *subject, uint32_t set)
{
	struct profile *profile = subject->profile;

	vec_for_each(pair, &subject->rule->rename) {
		AUTO_FREE char *old = left_of(*pair);

		set = profile_set_attribute(profile, without(profile, set, old, false),
					    right_of(*pair), profile_attribute(profile, set, old));
	}
	vec_for_each(glob, &subject->rule->drop)
		set = without(profile, set, *glob, true);
	return set;
}

static uint32_t rewrite_process(const struct subject *subject, uint32_t set)
{
	if (!holds(subject, NO_ATTRIBUTES))
		return set;
	vec_for_each(pair, &subject->rule->set) {
		AUTO_FREE char *key = left_of(*pair);
		AUTO_FREE char *value = fill_in(subject, NO_ATTRIBUTES, right_of(*pair));

		set = profile_set_attribute(subject->profile, set, key,
					    profile_intern(subject->profile, value));
	}
	return rename_and_drop(subject, set);
}

/* A sample is given only what it will not have from its process, whose new set is `inherited`. */
static uint32_t rewrite_sample(const struct subject *subject, uint32_t before, uint32_t inherited)
{
	struct profile *profile = subject->profile;
	uint32_t set = before;

	if (!holds(subject, before))
		return set;
	vec_for_each(pair, &subject->rule->set) {
		AUTO_FREE char *key = left_of(*pair);
		AUTO_FREE char *text = fill_in(subject, before, right_of(*pair));
		string_id value = profile_intern(profile, text);

		if (value != profile_attribute(profile, inherited, key) ||
		    profile_attribute(profile, set, key) != NO_INDEX)
			set = profile_set_attribute(profile, set, key, value);
	}
	return rename_and_drop(subject, set);
}

static void rewrite_thread(struct subject subject, struct profile_thread *thread,
			   uint32_t inherited)
{
	uint32_t before = NO_INDEX, after = NO_ATTRIBUTES;

	subject.thread = thread;
	vec_for_each(sample, &thread->samples) {
		if (sample->stack == NO_INDEX)
			continue;
		if (sample->attributes != before)
			after = rewrite_sample(&subject, before = sample->attributes, inherited);
		sample->attributes = after;
	}
}

static void apply(struct profile *profile, const struct attribute_rule *rule)
{
	CLEANUP(conditions_free) struct condition_vec conditions = { 0 };
	AUTO_FREE uint32_t *sets = xcalloc(profile->processes.count, sizeof(*sets));
	struct profile_thread nameless = { .name = NO_INDEX };
	struct subject subject = { profile, rule, &conditions, &nameless };

	vec_for_each(text, &rule->where)
		error_destroy(conditions_parse(&conditions, *text));
	for (; nameless.process < profile->processes.count; nameless.process++)
		sets[nameless.process] = rewrite_process(
			&subject, profile->processes.items[nameless.process].attributes);
	vec_for_each(thread, &profile->threads)
		rewrite_thread(subject, thread, sets[thread->process]);
	for (size_t i = 0; i < profile->processes.count; i++)
		profile->processes.items[i].attributes = sets[i];
}

/* The marker at a process's start repeats two of its attributes. */
static void update_marker(struct profile *profile, const struct profile_marker *marker,
			  uint32_t set)
{
	const struct marker_schema *schema = &profile->schemas.items[marker->schema];

	if (!profile_string_is(profile, schema->name, PROCESS_MARKER))
		return;
	for (size_t i = 0; i < schema->fields.count; i++) {
		const char *key = profile_string(profile, schema->fields.items[i].key);

		if (strcmp(key, ATTRIBUTE_CGROUP) == 0 || strcmp(key, ATTRIBUTE_CONTAINER) == 0)
			profile->marker_values.items[marker->first_value + i].string =
				profile_attribute(profile, set, key);
	}
}

void rules_apply(struct profile *profile, const struct rule_vec *rules)
{
	if (!rules->count)
		return;
	vec_for_each(rule, rules)
		apply(profile, rule);
	vec_for_each(thread, &profile->threads)
		vec_for_each(marker, &thread->markers)
			if (marker->schema != NO_INDEX)
				update_marker(profile, marker,
					      profile->processes.items[thread->process].attributes);
	profile_compact(profile);
}
