/* Whom a sample belongs to: its attributes, wherever in the profile they are kept. */
#pragma once

#include "profile/profile.h"

/* Of a process, beside profile.h's two. */
#define ATTRIBUTE_SERVICE "service"
#define ATTRIBUTE_UNIT "unit"
#define ATTRIBUTE_CONTAINER_NAME "container_name"
#define ATTRIBUTE_POD "pod"
#define ATTRIBUTE_NAMESPACE "namespace"
/* Of a sample, in lower-case hex. They have too many values to be a series' labels. */
#define ATTRIBUTE_TRACE_ID "trace_id"
#define ATTRIBUTE_SPAN_ID "span_id"
/* In no set: the names of the process, the thread and the machine. */
#define ATTRIBUTE_PROCESS "process"
#define ATTRIBUTE_THREAD "thread"
#define ATTRIBUTE_HOST "host"

/* In the section "Quality", only where threads have published attributes. */
#define QUALITY_DROPPED_ATTRIBUTES "Samples with dropped attributes"

/* Whether it is one of the keys above that are not a sample's, or one that a format uses. */
bool is_reserved_key(const char *key);

static inline bool is_request_key(const char *key)
{
	return strcmp(key, ATTRIBUTE_TRACE_ID) == 0 || strcmp(key, ATTRIBUTE_SPAN_ID) == 0;
}

/*
 * Any attribute of a sample whose own set is `set`, for the caller to free; NULL if it has none.
 * The sample's own value comes first, then its process's. Where a file has no `service` or `unit`,
 * they follow from the cgroup and the command line.
 */
char *sample_attribute(const struct profile *profile, const struct profile_thread *thread,
		       uint32_t set, const char *key);
/* Every key for which sample_attribute() may have a value, in order. */
struct string_vec profile_attribute_keys(const struct profile *profile);
/* Whether any of the thread's samples has a value of its own. */
bool thread_is_divided_by(const struct profile *profile, const struct profile_thread *thread,
			  const char *key);

/* Numbers the values of one key as they are met, for a pass over many samples. */
struct grouping {
	const struct profile *profile;
	const char *key; /* borrowed */
	struct string_table values;
	const struct profile_thread *thread; /* the last one asked about, and its own group */
	uint32_t thread_group;
};

#define GROUPING_INIT(profile_, key_) ((struct grouping){ (profile_), (key_) })
void grouping_deinit(struct grouping *grouping);
/* The place of sample_attribute() in `values`, or none. Quickest if a thread's come together. */
uint32_t grouping_find(struct grouping *grouping, const struct profile_thread *thread,
		       uint32_t set);
