/* One setting's value in a `struct settings`, to and from the text that flags and files share. */
#pragma once

#include "settings/catalog.h"

/* Sets a single value, or adds an item to a list. Labels have no text form. */
struct error *setting_parse(struct settings *settings, const struct setting *setting,
			    const char *text);
/* Frees a text or a list, and leaves it empty. */
void setting_clear(struct settings *settings, const struct setting *setting);
/* The value, or each item, as setting_parse() takes it; for labels, their names. */
struct string_vec setting_spell(const struct settings *settings, const struct setting *setting);
/* "1 to 50000", or NULL for a setting that is no number. The caller frees it. */
char *setting_limits(const struct setting *setting);
