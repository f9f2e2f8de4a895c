/* Session files: YAML to settings and back, through a libcyaml schema built from the catalog. */
#pragma once

#include "base/reader.h"
#include "settings/draft.h"

/* Sets what the file gives, with the invoking user's rights. Every error is a usage error. */
struct error *session_load(struct draft *draft, const char *path);
/* The same, for a file that has been read. */
struct error *session_parse(struct draft *draft, const char *path, struct bytes text);
/* Writes the settings as a session file that loads to the same settings. */
struct error *session_write(const struct settings *settings, FILE *out);
