/* The catalog's dotted keys, seen as the tree of sections that a session file has. */
#pragma once

#include "settings/catalog.h"

/* "SECTION.NAME", or NAME in the top section, "". The caller frees it. */
char *key_join(const char *section, const char *name);
/* The names directly in a section, in the catalog's order. Empty if it is no section. */
struct string_vec key_children(const char *section);
/* What to write instead of a name that `section` lacks, as a sentence that the caller frees. */
char *key_advice(const char *section, const char *name);
