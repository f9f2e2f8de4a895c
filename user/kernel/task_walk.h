/*
 * One pass of a walk over the tasks; see bpf/core/walk.bpf.c. Taking a sleeper's stack can wait for
 * a page of it, or for its process's lock, and so for any file system. Such a pass is an errand.
 */
#pragma once

#include "kernel/loader.h"

/* `runtime` is the id of the link's object, or 0 for the core. A stall counts as a cut. */
struct error *task_walk_run(struct loader *loader, const struct bpf_link *link, uint32_t runtime);
