/* Whether this machine, and this process on it, can record; and if not, why not. */
#pragma once

#include "kernel/sampler.h"

/*
 * Returns the first obstacle, with its remedy. If `report` is not NULL, every finding is printed
 * there, and the samplers' programs are loaded once as the final proof.
 */
struct error *preflight_check(FILE *report, struct sampler *samplers, bool allow_unsafe_kernel);

/* Whether only CAP_SYS_ADMIN may open perf events, as on Debian and Ubuntu by default. */
bool machine_restricts_perf_events(void);
