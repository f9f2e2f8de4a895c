/* ${NAME} in a session file. */
#pragma once

#include "base/error.h"

/*
 * Puts the environment's values into `*text`, which is from malloc(); $${NAME} becomes ${NAME}. The
 * name of a variable that is not set stays as it is, and the error says so.
 */
struct error *variables_expand(char **text);
