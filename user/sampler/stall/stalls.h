/* Marking the times in which a thread stayed away from its event loop for too long. */
#pragma once

#include "sampler/samplers.h"

struct sampler *stall_sampler_create(const struct sampler_options *options);
