/* Stacks as a script's author knows them. */
#pragma once

#include "profile/profile.h"

bool profile_has_scripts(const struct profile *profile);
/*
 * Drops each native frame that has a script's frame below it. Labels stay, and so do the frames
 * below the innermost script, and stacks that have none. Stacks are renumbered.
 */
void profile_keep_scripts(struct profile *profile);
