/* Putting source files into a profile, so that its source view needs no server. */
#pragma once

#include "profile/profile.h"

/* Embeds each text file that the profile names and the invoking user may read, within limits. */
void embed_sources(struct profile *profile);
