#include "format/sums.h"

#include "profile/measure.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	MAX_PLAIN_NAME_BYTES = 1000
};

static const struct {
	const char *series, *type;
} names[] = {
	{ "allocated", "alloc_space" },
	{ "retained", "inuse_space" },
	{ "allocations", "alloc_objects" },
	{ "retained-blocks", "inuse_objects" },
};

const char *sample_type_of_series(const char *series_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(series_name, names[i].series) == 0)
			return names[i].type;
	return series_name;
}

const char *series_of_sample_type(const char *type_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(type_name, names[i].type) == 0)
			return names[i].series;
	return type_name;
}

bool series_is_memory(const struct profile *profile, uint32_t series)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (profile_string_is(profile, profile_series(profile, series)->name,
				      names[i].series))
			return true;
	return profile_series_unit(profile, series) == UNIT_BYTES;
}

/* It starts with a letter, as the server keeps `__` for itself. */
char *plain_name(const char *name)
{
	char *plain = xasprintf("%s%.*s", strspn(name, LETTERS) ? "" : "key_", MAX_PLAIN_NAME_BYTES,
				name);

	for (char *other = plain; *(other += strspn(other, LETTERS "0123456789_"));)
		*other = '_';
	return plain;
}

struct table profile_sums(const struct profile *profile)
{
	struct table sums = SUMS_INIT;

	for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
		if (profile->threads.items[thread].is_cpu_track)
			continue;
		vec_for_each(sample, &profile->threads.items[thread].samples)
			if (sample->stack != NO_INDEX && sample->value &&
			    !series_is_hidden(profile, sample->series))
				sums_add(&sums,
					 (struct sum_key){ sample->stack, sample->series, thread,
							   sample->attributes },
					 sample->value);
	}
	return sums;
}
