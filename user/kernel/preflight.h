/* Whether this machine, and this process on it, can record; and if not, why not. */
#pragma once

#include "base/error.h"

/*
 * Returns the first obstacle, with its remedy. If `report` is not NULL, every finding is printed
 * there, and the programs are loaded once as the final proof.
 */
struct error *preflight_check(FILE *report, bool allow_unsafe_kernel);

/* Whether only CAP_SYS_ADMIN may open perf events, as on Debian and Ubuntu by default. */
bool machine_restricts_perf_events(void);
