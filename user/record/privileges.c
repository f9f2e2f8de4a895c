#include "record/privileges.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "base/capabilities.h"
#include "kernel/preflight.h"

/* Root reads and writes where it likes, or acts as the user who ran sudo. */
#define FOR_FILES                                                                      \
	(CAPABILITY(DAC_OVERRIDE) | CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(FOWNER) | \
	 CAPABILITY(SETUID) | CAPABILITY(SETGID))
/* Kernel frames are named by a BPF program too. */
#define FOR_BPF (CAPABILITY(BPF) | CAPABILITY(PERFMON))
/* Signals are passed on to the command until it ends. */
#define FOR_NAMING (FOR_FILES | FOR_BPF | CAPABILITY(SYSLOG) | CAPABILITY(KILL))
#define FOR_RECORDING                                                           \
	(FOR_NAMING | CAPABILITY(SYS_PTRACE) | CAPABILITY(CHECKPOINT_RESTORE) | \
	 CAPABILITY(IPC_LOCK))

/* The kernel accepts CAP_SYS_ADMIN in place of those that were split off from it. */
static uint64_t stand_in_for(uint64_t split_off)
{
	return (capabilities_effective() & split_off) == split_off ? 0 : CAPABILITY(SYS_ADMIN);
}

static bool has_probes(const struct settings *settings)
{
	return settings->sampling.heap || settings->continuous.triggers.heap ||
	       settings->probes.markers || settings->probes.usdt.count ||
	       settings->probes.functions.count || settings->probes.tracepoints.count;
}

/*
 * Our memory holds other programs' stacks. The kernel resets the dumpable flag whenever a thread
 * changes its file identity, but never the filter, which leaves all memory out of a dump.
 */
static void forbid_core_dumps(void)
{
	AUTO_CLOSE int fd = open("/proc/self/coredump_filter", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		dprintf(fd, "0");
	prctl(PR_SET_DUMPABLE, 0);
}

void privileges_limit_to_recording(const struct settings *settings)
{
	uint64_t kept = FOR_RECORDING | stand_in_for(FOR_BPF | CAPABILITY(CHECKPOINT_RESTORE));

	/* Probes attach as libraries load, and a CPU that comes online needs new perf events. */
	if (has_probes(settings) || machine_restricts_perf_events())
		kept |= CAPABILITY(SYS_ADMIN);
	if (settings->use == SETTINGS_FOR_DAEMON)
		kept |= CAPABILITY(NET_BIND_SERVICE);
	forbid_core_dumps();
	/* Or root would get everything back by executing a program. */
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	capabilities_keep(kept);
}

void privileges_limit_to_naming(void)
{
	capabilities_keep(FOR_NAMING | stand_in_for(FOR_BPF));
}

void privileges_limit_to_files(void)
{
	capabilities_keep(geteuid() ? 0 : FOR_FILES);
}
