#include "process/host.h"
#include "base/path_search.h"
#include "base/regular_file.h"

#include <fcntl.h>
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

struct error *host_open_program(const char *name, int *fd, struct object **object)
{
	AUTO_FREE char *path = path_search(name);

	*fd = path ? regular_file_open(AT_FDCWD, path) : -1;
	if (*fd < 0)
		return error_usage("cannot open '%s'; give the path of a program or library", name);
	TRY(object_open(*fd, path, object));
	if (!(*object)->is_64_bit || (*object)->elf_machine != host_arch()->elf_machine)
		return error_usage("%s is not a 64-bit program for this processor", path);
	return NULL;
}
