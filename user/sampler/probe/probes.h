/*
 * The marker header's probe and those that the user names, which become markers. A probe in a file
 * is hit by every process that maps the file, and the BPF programs keep the hits of targets.
 */
#pragma once

#include "sampler/samplers.h"

struct sampler *probe_sampler_create(const struct sampler_options *options);
