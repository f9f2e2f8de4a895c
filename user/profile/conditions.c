#include "profile/conditions.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/cgroup.h"

bool name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

/* With or without the mount point and the slashes at its ends, a path means the same. */
static char *bare_cgroup(const char *path)
{
	path += text_starts_with(path, CGROUP_MOUNT) ? strlen(CGROUP_MOUNT) : 0;
	path += strspn(path, "/");
	return xstrndup(path, strlen(path) - text_ends_with(path, "/"));
}

static bool cgroup_matches(const char *pattern, const char *cgroup)
{
	AUTO_FREE char *wanted = bare_cgroup(pattern);
	AUTO_FREE char *path = bare_cgroup(cgroup);

	/* systemd's names have backslashes in them. */
	return !*wanted || fnmatch(wanted, path, FNM_LEADING_DIR | FNM_NOESCAPE) == 0;
}

/* Either id may be the shortened one. */
static bool container_matches(const char *pattern, const char *container)
{
	return name_matches(pattern, container) || text_starts_with(container, pattern) ||
	       text_starts_with(pattern, container);
}

bool attribute_matches(const char *key, const char *pattern, const char *value)
{
	if (!value || !*value || !*pattern)
		return !*pattern && (!value || !*value);
	if (strcmp(key, ATTRIBUTE_CGROUP) == 0)
		return cgroup_matches(pattern, value);
	if (strcmp(key, ATTRIBUTE_CONTAINER) == 0)
		return container_matches(pattern, value);
	return name_matches(pattern, value);
}

void conditions_add(struct condition_vec *conditions, const char *key, const char *pattern)
{
	vec_for_each(condition, conditions) {
		if (strcmp(condition->key, key) == 0) {
			vec_push(&condition->patterns, xstrdup(pattern));
			return;
		}
	}
	vec_push(conditions, (struct condition){ xstrdup(key) });
	vec_push(&vec_last(conditions)->patterns, xstrdup(pattern));
}

struct error *conditions_parse(struct condition_vec *conditions, const char *text)
{
	AUTO_FREE char *key = xstrndup(text, strcspn(text, "="));
	const char *sign = text + strlen(key);

	if (!*key || !*sign || text_ends_with(key, "!") || text_ends_with(key, " "))
		return error_usage("'%s' is not KEY=GLOB, as in service=billing", text);
	conditions_add(conditions, key, sign + 1);
	return NULL;
}

void conditions_free(struct condition_vec *conditions)
{
	vec_for_each(condition, conditions) {
		free(condition->key);
		string_vec_free(&condition->patterns);
	}
	vec_free(conditions);
}

static bool condition_holds(const struct condition *condition, const char *value)
{
	vec_for_each(pattern, &condition->patterns)
		if (attribute_matches(condition->key, *pattern, value))
			return true;
	return false;
}

bool conditions_hold(const struct condition_vec *conditions, const struct profile *profile,
		     const struct profile_thread *thread, uint32_t set)
{
	vec_for_each(condition, conditions) {
		AUTO_FREE char *value = sample_attribute(profile, thread, set, condition->key);

		if (!condition_holds(condition, value))
			return false;
	}
	return true;
}

/* `defaults` says of each condition whether it holds for a sample with no value of its own. */
static bool set_passes(const struct condition_vec *conditions, const bool *defaults,
		       const struct profile *profile, uint32_t set)
{
	vec_for_each(condition, conditions) {
		string_id own = profile_attribute(profile, set, condition->key);

		if (own == NO_INDEX ? !defaults[condition - conditions->items]
				    : !condition_holds(condition, profile_string(profile, own)))
			return false;
	}
	return true;
}

enum passage conditions_keep_samples(const struct condition_vec *conditions,
				     const struct profile *profile, struct profile_thread *thread)
{
	AUTO_FREE bool *defaults = xcalloc(conditions->count, sizeof(bool));
	struct sample_vec *samples = &thread->samples;
	bool is_divided = false, has_any = false;
	size_t kept = 0;

	vec_for_each(condition, conditions) {
		AUTO_FREE char *value =
			sample_attribute(profile, thread, NO_ATTRIBUTES, condition->key);

		defaults[condition - conditions->items] = condition_holds(condition, value);
		is_divided |= thread_is_divided_by(profile, thread, condition->key);
	}
	if (!is_divided)
		return set_passes(conditions, defaults, profile, NO_ATTRIBUTES) ? PASSES_WHOLE
										: PASSES_NOT;
	vec_for_each(each, samples) {
		struct profile_sample sample = *each;

		if (sample.stack != NO_INDEX &&
		    set_passes(conditions, defaults, profile, sample.attributes)) {
			sample.cpu_ns = sample.series == SERIES_CPU
						? MIN(sample.value, MAX_SAMPLE_CPU_NS)
						: 0;
			has_any = true;
		} else {
			/* One empty row ends each stretch that is left out. */
			sample = (struct profile_sample){ sample.time_ns, .stack = NO_INDEX };
			kept -= kept && samples->items[kept - 1].stack == NO_INDEX;
		}
		samples->items[kept++] = sample;
	}
	samples->count = kept;
	return has_any ? PASSES_IN_PART : PASSES_NOT;
}
