/* Profiles as text that does not depend on the order of their tables' rows, for comparing them. */
#pragma once

#include "profile/profile.h"

/* The caller frees both. */
char *describe_stack(const struct profile *profile, uint32_t stack);
char *describe_profile(const struct profile *profile);

/* Fails the test at the first line in which the descriptions differ. */
void assert_same_profile(const struct profile *actual, const struct profile *expected);
