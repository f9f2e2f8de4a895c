/* Sets of attributes; see profile.h. */
#include "profile/profile.h"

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

	attributes_for_each(each, profile, set) others +=
		!profile_string_is(profile, each->key, key);
	if (value == NO_INDEX || others == MAX_ATTRIBUTES ||
	    profile->attributes.count + MAX_ATTRIBUTES > MAX_ATTRIBUTE_SETS)
		return set;
	return with_attribute(profile, set, key, value);
}

string_id profile_attribute(const struct profile *profile, uint32_t set, const char *key)
{
	attributes_for_each(each, profile,
			    set) if (profile_string_is(profile, each->key, key)) return each->value;
	return NO_INDEX;
}
