/* Software events and hardware counters, each a measure. Tracepoints are the probe sampler's. */
#pragma once

#include "sampler/samplers.h"

struct sampler *event_sampler_create(const struct sampler_options *options);
