/*
 * A recorder under one set of settings, and the rules for when its chunk ends: with the window, on
 * demand, around a trigger, at a step of the clock, or for its size. It belongs to one thread.
 */
#pragma once

#include "daemon/services.h"

struct rotation;

/* Loads the settings and the kernel's programs; the first also gives up privileges. */
struct error *rotation_create(int argc, char **argv, bool is_first, struct rotation **out);
void rotation_destroy(struct rotation *rotation);
DEFINE_CLEANUP(struct rotation *, rotation_destroy)
const struct settings *rotation_settings(const struct rotation *rotation);

/* Chunks go to whichever finisher `services` has at the time. */
struct error *rotation_start(struct rotation *rotation, const struct services *services);
/* Collects until a seal is due, `wake_fd` is readable, or `deadline_ns` on CLOCK_MONOTONIC. */
struct error *rotation_run(struct rotation *rotation, int64_t deadline_ns, int wake_fd);
/* Call it after each run, and at least once a second. */
struct error *rotation_seal_if_due(struct rotation *rotation, bool is_demanded);
/* Fires a trigger, whatever the cool-down, unless one is under way. */
struct error *rotation_trigger(struct rotation *rotation, const char *reason);
/* Ends the window and any trigger now, and samples on. */
struct error *rotation_flush(struct rotation *rotation);
/* Hands over the last chunk. Its window ends when the services stop, or with a later chunk. */
struct error *rotation_stop(struct rotation *rotation);
