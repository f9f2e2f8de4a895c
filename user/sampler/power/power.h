/* A counter track for each of the kernel's energy counters, such as a package's or its memory's. */
#pragma once

#include "sampler/samplers.h"

struct sampler *power_sampler_create(const struct sampler_options *options);
