/*
 * Settings while they are being loaded. A draft remembers where each value came from, so that a
 * conflict between two of them can be reported at its line or flag.
 */
#pragma once

#include "settings/value.h"

struct origin {
	unsigned int line; /* in the session file; 0 if that does not give the setting */
	bool is_flag;
};

struct draft {
	struct settings *settings;
	struct origin origins[SETTING_COUNT];
};

static inline struct origin *draft_origin(struct draft *draft, const struct setting *setting)
{
	return &draft->origins[setting - setting_catalog];
}

/* Puts "--FLAG" or "FILE:LINE: KEY" before the message. NULL stays NULL. */
struct error *draft_blame(struct draft *draft, const struct setting *setting, struct error *error);
/* Refuses settings that contradict each other, and fills in those that follow from others. */
struct error *draft_finish(struct draft *draft);
/* What can only be judged once the whole command line is known: warns, or refuses. */
struct error *draft_check_use(struct draft *draft);
