/* The machine that is recorded: all that collecting and finishing know of it, besides its events.
 */
#pragma once

#include <sys/utsname.h>

#include "arch.h"
#include "base/clock.h"
#include "object/object.h"
#include "symbol/symbolizer.h"

struct host {
	const char *proc; /* where its /proc is; borrowed for good */
	typeof(symbolizer_resolve_kernel) *name_kernel_addresses;
	const struct arch *arch;
	uint64_t pointer_signature_mask; /* the bits that sign a return address, or 0 */
	int64_t tick_ns;		 /* how far the kernel's CPU times can lag */
	int64_t clock_offset_ns; /* how far our CLOCK_MONOTONIC is ahead of the events' clock */
	uint32_t cpu_count;
	struct utsname system;
};

/* The one that we run on, as it is now. */
struct host host_here(void);
/* Its processor; NULL if that is not supported. */
const struct arch *host_arch(void);

/* On the events' clock. */
static inline int64_t host_now_ns(const struct host *host)
{
	return clock_ns(CLOCK_MONOTONIC) - host->clock_offset_ns;
}

/* Opens a program or library by its path, or from PATH. The caller closes `fd`, even on failure. */
struct error *host_open_program(const char *name, int *fd, struct object **object);
