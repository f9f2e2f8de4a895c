#include "format/pprof/pprof.h"

static const struct {
	const char *series, *type;
} names[] = {
	{ "allocated", "alloc_space" },
	{ "retained", "inuse_space" },
};

const char *pprof_type_name(const char *series_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(series_name, names[i].series) == 0)
			return names[i].type;
	return series_name;
}

const char *pprof_series_name(const char *type_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(type_name, names[i].type) == 0)
			return names[i].series;
	return type_name;
}
