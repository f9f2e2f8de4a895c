/* What a report says of sampled events, stalls and energy, beyond the tables of a measure. */
#pragma once

#include "report/sections.h"

/* Instructions per cycle, by function. It has no rows unless both were sampled. */
struct result_table functions_by_ipc(const struct tally *tally);
/* stalls.c: the longest stalls of event loops, each with what ran in it. */
struct result_table longest_stalls(const struct inquiry *inquiry);

/* Each says nothing where there is nothing to say. */
void say_event_flaws(const struct terminal *terminal, const struct profile *profile);
void say_stalls(const struct terminal *terminal, const struct profile *profile);
/* energy.c */
void say_energy(const struct terminal *terminal, const struct profile *profile);
struct result_table energy_by_zone(const struct tally *tally);
