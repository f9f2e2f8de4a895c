/* Blocks that programs allocate and free, by probes on their allocators; see heap.bpf.c. */
#pragma once

#include "sampler/samplers.h"

struct sampler *heap_sampler_create(const struct sampler_options *options);
