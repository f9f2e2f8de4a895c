#include "profile/attributes.h"

#include "process/service.h"

static uint32_t with_attribute(struct profile *profile, uint32_t set, const char *key,
			       string_id value)
{
	struct profile_attributes first = *profile_attributes(profile, set);
	int order = set == NO_ATTRIBUTES ? -1 : strcmp(key, profile_string(profile, first.key));

	if (order > 0)
		first.rest = with_attribute(profile, first.rest, key, value);
	else
		first = (struct profile_attributes){ order ? set : first.rest,
						     profile_intern(profile, key), value };
	return profile_add_attributes(profile, first);
}

uint32_t profile_set_attribute(struct profile *profile, uint32_t set, const char *key,
			       string_id value)
{
	size_t others = 0;

	attributes_for_each(each, profile, set)
		others += !profile_string_is(profile, each->key, key);
	if (value == NO_INDEX || others == MAX_ATTRIBUTES ||
	    profile->attributes.count + MAX_ATTRIBUTES > MAX_ATTRIBUTE_SETS)
		return set;
	return with_attribute(profile, set, key, value);
}

string_id profile_attribute(const struct profile *profile, uint32_t set, const char *key)
{
	attributes_for_each(each, profile, set)
		if (profile_string_is(profile, each->key, key))
			return each->value;
	return NO_INDEX;
}

bool is_reserved_key(const char *key)
{
	static const char *const keys[] = {
		ATTRIBUTE_SERVICE,
		ATTRIBUTE_UNIT,
		ATTRIBUTE_CGROUP,
		ATTRIBUTE_CONTAINER,
		ATTRIBUTE_CONTAINER_NAME,
		ATTRIBUTE_POD,
		ATTRIBUTE_NAMESPACE,
		ATTRIBUTE_HOST,
		ATTRIBUTE_PROCESS,
		ATTRIBUTE_THREAD,
		"pid",
		"tid",
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static const char *value_in(const struct profile *profile, uint32_t set, const char *key)
{
	return profile_string(profile, profile_attribute(profile, set, key));
}

char *sample_attribute(const struct profile *profile, const struct profile_thread *thread,
		       uint32_t set, const char *key)
{
	const struct profile_process *process = &profile->processes.items[thread->process];
	const char *name = profile_string(profile, process->name);
	const char *value =
		value_in(profile, set, key) ?: value_in(profile, process->attributes, key);

	if (!value && strcmp(key, ATTRIBUTE_PROCESS) == 0)
		value = name;
	else if (!value && strcmp(key, ATTRIBUTE_THREAD) == 0)
		value = profile_string(profile, thread->name);
	else if (!value && strcmp(key, ATTRIBUTE_HOST) == 0)
		value = profile_fact_text(profile, "Recording", "Host");
	if (value)
		return *value ? xstrdup(value) : NULL;
	/* A process that has a service was described in full, so what it lacks was dropped. */
	if (value_in(profile, process->attributes, ATTRIBUTE_SERVICE))
		return NULL;
	AUTO_FREE char *unit =
		service_unit(value_in(profile, process->attributes, ATTRIBUTE_CGROUP));

	if (strcmp(key, ATTRIBUTE_SERVICE) == 0)
		return service_of_unit(unit)
			       ?: service_of_command(
					  name, profile_string(profile, process->command_line));
	return strcmp(key, ATTRIBUTE_UNIT) == 0 ? TAKE(unit) : NULL;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct string_vec profile_attribute_keys(const struct profile *profile)
{
	static const char *const usual[] = { ATTRIBUTE_HOST, ATTRIBUTE_PROCESS, ATTRIBUTE_SERVICE,
					     ATTRIBUTE_THREAD };
	CLEANUP(string_table_deinit) struct string_table found = { 0 };
	struct string_vec keys = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		string_table_intern(&found, usual[i]);
	for (uint32_t set = NO_ATTRIBUTES + 1; set < profile->attributes.count; set++)
		string_table_intern(&found,
				    profile_string(profile, profile_attributes(profile, set)->key));
	vec_for_each(key, &found.strings)
		vec_push(&keys, xstrdup(*key));
	vec_sort(&keys, compare_texts);
	return keys;
}

bool thread_is_divided_by(const struct profile *profile, const struct profile_thread *thread,
			  const char *key)
{
	vec_for_each(sample, &thread->samples)
		if (sample->attributes != NO_ATTRIBUTES &&
		    value_in(profile, sample->attributes, key))
			return true;
	return false;
}

void grouping_deinit(struct grouping *grouping)
{
	string_table_deinit(&grouping->values);
}

uint32_t grouping_find(struct grouping *grouping, const struct profile_thread *thread, uint32_t set)
{
	const char *own = value_in(grouping->profile, set, grouping->key);

	if (own)
		return *own ? string_table_intern(&grouping->values, own) : NO_INDEX;
	if (thread != grouping->thread) {
		AUTO_FREE char *value =
			sample_attribute(grouping->profile, thread, NO_ATTRIBUTES, grouping->key);

		grouping->thread = thread;
		grouping->thread_group =
			value ? string_table_intern(&grouping->values, value) : NO_INDEX;
	}
	return grouping->thread_group;
}
