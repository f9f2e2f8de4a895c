#include "profile/event_facts.h"

static const struct {
	const char *label, *format;
	size_t offset;
} members[] = {
	{ "counted on the machine", "integer", offsetof(struct event_facts, counted) },
	{ "seen on the machine", "integer", offsetof(struct event_facts, seen) },
	{ "lost", "integer", offsetof(struct event_facts, lost) },
	{ "times throttled", "integer", offsetof(struct event_facts, throttles) },
	{ "time enabled", "duration", offsetof(struct event_facts, enabled_ms) },
	{ "time counted", "duration", offsetof(struct event_facts, running_ms) },
};

void event_facts_add(struct profile *profile, const char *event, const struct event_facts *facts)
{
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		AUTO_FREE char *label = xasprintf("%s: %s", event, members[i].label);

		profile_add_number_fact(profile, QUALITY_SECTION, label, members[i].format,
					*(const double *)((const char *)facts + members[i].offset));
	}
}

struct event_facts event_facts_find(const struct profile *profile, const char *event)
{
	struct event_facts facts = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		AUTO_FREE char *label = xasprintf("%s: %s", event, members[i].label);

		vec_for_each(fact, &profile->facts)
			if (fact->text == NO_INDEX &&
			    profile_string_is(profile, fact->label, label) &&
			    profile_string_is(profile, fact->section, QUALITY_SECTION))
				*(double *)((char *)&facts + members[i].offset) = fact->number;
	}
	return facts;
}
