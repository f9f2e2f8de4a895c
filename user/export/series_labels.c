#include "export/series_labels.h"

#include <fnmatch.h>

#include "base/text.h"
#include "profile/conditions.h"

enum {
	/* Of Pyroscope's 30, one is the name of the kind of profile. */
	MAX_LABELS = 29,
};

/* The first value of a name stays. */
static uint32_t with_label(struct profile *profile, uint32_t labels, const char *key,
			   const char *value, enum label_spelling spelling)
{
	AUTO_FREE char *name = spelling == LABELS_FOR_PYROSCOPE ? plain_name(key)
								: text_repaired(key, strlen(key));
	size_t count = 0;

	attributes_for_each(each, profile, labels)
		count++;
	if (!value || !*value || profile_attribute(profile, labels, name) != NO_INDEX ||
	    (spelling == LABELS_FOR_PYROSCOPE && count >= MAX_LABELS))
		return labels;
	return profile_set_attribute(
		profile, labels, name,
		string_table_intern_bytes(&profile->strings, value,
					  strnlen(value, MAX_LABEL_VALUE_BYTES)));
}

/* However a program spells it: trace_id, traceId, otel.trace-id. `profile_id` is a span's too. */
static bool is_id(const char *key)
{
	return fnmatch("*@(trace|span|profile)?([._-])id", key, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Each login, and each run of a job, may have a cgroup and a scope of its own. */
static bool is_fleeting(const char *key, const char *value)
{
	return is_id(key) || strcmp(key, ATTRIBUTE_CGROUP) == 0 ||
	       (strcmp(key, ATTRIBUTE_UNIT) == 0 && text_ends_with(value, ".scope"));
}

uint32_t labels_of_process(struct profile *profile, const struct profile_thread *thread,
			   const struct push_settings *settings, enum label_spelling spelling)
{
	AUTO_FREE char *service =
		sample_attribute(profile, thread, NO_ATTRIBUTES, ATTRIBUTE_SERVICE);
	AUTO_FREE char *program =
		sample_attribute(profile, thread, NO_ATTRIBUTES, ATTRIBUTE_PROCESS);
	AUTO_FREE char *host = sample_attribute(profile, thread, NO_ATTRIBUTES, ATTRIBUTE_HOST);
	uint32_t labels = NO_ATTRIBUTES;

	vec_for_each(pair, &settings->labels) {
		AUTO_FREE char *name = xstrndup(*pair, strcspn(*pair, "="));

		labels = with_label(profile, labels, name, *pair + strlen(name) + 1, spelling);
	}
	/* Kernel threads such as kworker/3:1 would each be a series of their own. */
	if (program)
		program[strcspn(program, "/")] = '\0';
	labels = with_label(profile, labels,
			    spelling == LABELS_FOR_PYROSCOPE ? LABEL_SERVICE_NAME : ATTRIBUTE_SERVICE,
			    settings->service ?: service ?: "unknown", spelling);
	labels = with_label(profile, labels, ATTRIBUTE_PROCESS, program, spelling);
	labels = with_label(profile, labels, ATTRIBUTE_HOST, host, spelling);
	for (uint32_t set = profile->processes.items[thread->process].attributes;
	     set != NO_ATTRIBUTES; set = profile_attributes(profile, set)->rest) {
		struct profile_attributes first = *profile_attributes(profile, set);
		const char *key = profile_string(profile, first.key);
		const char *value = profile_string(profile, first.value);

		if (strcmp(key, ATTRIBUTE_SERVICE) != 0 && !is_fleeting(key, value))
			labels = with_label(profile, labels, key, value, spelling);
	}
	return labels;
}

static bool matches_any(const struct string_vec *globs, const char *key)
{
	vec_for_each(glob, globs)
		if (name_matches(*glob, key))
			return true;
	return false;
}

uint32_t labels_with_attributes(struct profile *profile, uint32_t labels, uint32_t attributes,
				const struct string_vec *globs)
{
	for (uint32_t set = attributes; set != NO_ATTRIBUTES;
	     set = profile_attributes(profile, set)->rest) {
		struct profile_attributes first = *profile_attributes(profile, set);
		const char *key = profile_string(profile, first.key);

		if (matches_any(globs, key) && !is_id(key))
			labels = with_label(profile, labels, key,
					    profile_string(profile, first.value),
					    LABELS_FOR_PYROSCOPE);
	}
	return labels;
}

uint32_t labels_with_span(struct profile *profile, uint32_t labels, uint32_t attributes)
{
	return profile_set_attribute(profile, labels, ATTRIBUTE_SPAN_ID,
				     profile_attribute(profile, attributes, ATTRIBUTE_SPAN_ID));
}
