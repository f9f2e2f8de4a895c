/* Stacks as the machine code has them. */
#pragma once

#include "profile/profile.h"

/*
 * Gives the samples of inlined functions to the function that holds them, at the line of the call.
 * One that a label marks stays. Stacks are renumbered.
 */
void profile_fold_inlines(struct profile *profile);
