#include "process/host.h"

#include <sys/auxv.h>

#include "process/proc.h"

const struct arch *host_arch(void)
{
	struct utsname system;

	uname(&system);
	return arch_by_name(system.machine);
}

struct host host_here(void)
{
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	struct host host = {
		.proc = PROC_HERE,
		.name_kernel_addresses = symbolizer_resolve_kernel,
		.arch = host_arch(),
		.tick_ns = tick.tv_nsec,
		.clock_offset_ns = proc_clock_offset_ns(task_here(getpid())),
		.cpu_count = sysconf(_SC_NPROCESSORS_ONLN),
	};

	/* A signature takes the bits above those that addresses use, and our stack has the highest.
	 */
	if (host.arch == &arch_aarch64)
		host.pointer_signature_mask =
			~(UINT64_MAX >> __builtin_clzll(getauxval(AT_EXECFN)));
	uname(&host.system);
	return host;
}
