/*
 * The recorder's advice, as facts of a profile. A piece that concerns only some processes lists
 * them in its label, as in "1. V8 (pids 12 15)", so that it goes when a filter drops them all.
 */
#pragma once

#include "profile/profile.h"

/* Adds the sentence, or the process to it if it is there. A `pid` of 0 is every process. */
void profile_advise(struct profile *profile, const char *topic, const char *text, uint32_t pid);
/* Widens a piece of advice to the processes of another with the same text. */
void advice_absorb(struct profile *profile, struct profile_fact *advice, string_id other_label);
/* Call it before profile_drop_threads(), which drops the processes that this looks for. */
void advice_follow_threads(struct profile *profile);
