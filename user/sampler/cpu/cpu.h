/* Samples of threads that are on a CPU, and the time that each stands for. */
#pragma once

#include "sampler/samplers.h"

struct sampler *cpu_sampler_create(const struct sampler_options *options);
