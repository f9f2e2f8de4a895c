/*
 * What libcyaml cannot do for a session file. The outline names a wrong key or shape with its line,
 * and spells out the short forms: a list of one, an empty value, and pairs as a mapping.
 */
#pragma once

#include "settings/catalog.h"
#include "settings/yaml_file.h"

struct outline {
	struct yaml_file file;
	struct yaml_entry given[SETTING_COUNT]; /* zeroed for a setting that is not */
	bool has_continuous;
};

/* Fills in a zeroed `outline`. */
struct error *outline_read(struct outline *outline, const char *path, struct bytes text);
void outline_deinit(struct outline *outline);
