/*
 * A recorder under one set of settings, and the rules for when its chunk ends: with the window, on
 * demand, around a trigger, at a step of the clock, or for its size. It belongs to one thread.
 */
#pragma once

#include "daemon/services.h"

struct sampler;

/* Loads the settings and the kernel's programs. Nothing is sampled yet. */
struct error *sampler_create(int argc, char **argv, struct sampler **out);
void sampler_destroy(struct sampler *sampler);
DEFINE_CLEANUP(struct sampler *, sampler_destroy)
const struct settings *sampler_settings(const struct sampler *sampler);

/* Chunks go to whichever finisher `services` has at the time. */
struct error *sampler_start(struct sampler *sampler, const struct services *services);
/* Collects until a seal is due, `wake_fd` is readable, or `deadline_ns` on CLOCK_MONOTONIC. */
struct error *sampler_run(struct sampler *sampler, int64_t deadline_ns, int wake_fd);
/* Call it after each run, and at least once a second. */
struct error *sampler_seal_if_due(struct sampler *sampler, bool is_demanded);
/* Fires a trigger, whatever the cool-down, unless one is under way. */
struct error *sampler_trigger(struct sampler *sampler, const char *reason);
/* Ends the window and any trigger now, and samples on. */
struct error *sampler_flush(struct sampler *sampler);
/* Hands over the last chunk. Its window ends when the services stop, or with a later chunk. */
struct error *sampler_stop(struct sampler *sampler);
