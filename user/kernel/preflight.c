#include "kernel/preflight.h"

#include <linux/version.h>
#include <sys/utsname.h>

#include "base/capabilities.h"
#include "kernel/kernel_types.h"
#include "kernel/source.h"
#include "kernel/sysctl.h"
#include "object/object.h"

struct checkup {
	FILE *report;
	struct error *first_obstacle;
};

struct capability {
	int value;
	const char *name;
	const char *purpose;
};

static void note(struct checkup *checkup, const char *verdict, const char *text)
{
	if (checkup->report)
		fprintf(checkup->report, "%-8s %s\n", verdict, text);
}

/* Records one finding: `good` if there is no obstacle. */
static void judge(struct checkup *checkup, const char *good, struct error *obstacle)
{
	note(checkup, obstacle ? "FAILED" : "ok", obstacle ? obstacle->message : good);
	if (checkup->first_obstacle)
		error_destroy(obstacle);
	else
		checkup->first_obstacle = obstacle;
}

const struct arch *machine_arch(void)
{
	struct utsname system;

	uname(&system);
	return arch_by_name(system.machine);
}

/* Distributions hide the patch level from uname(), but not from the vDSO's note. */
static uint32_t kernel_version(void)
{
	CLEANUP(object_unrefp) struct object *vdso = NULL;

	error_destroy(object_open_vdso(&vdso));
	struct reader version = { vdso ? object_find_note(vdso, "Linux", 0) : (struct bytes){ 0 } };

	if (version.bytes.size)
		return reader_u32(&version);
	struct utsname system;
	char *rest;

	uname(&system);
	uint32_t major = strtoul(system.release, &rest, 10);

	return major << 16 | strtoul(rest + 1, NULL, 10) << 8;
}

/*
 * With hardened usercopy, reading user memory from an interrupt can take a lock that the
 * interrupted code holds. "mm: Fix copy_from_user_nofault()" mended that in 6.1.36, 6.3.10 and 6.4.
 */
bool kernel_can_lock_up(uint32_t version)
{
	return (version >= KERNEL_VERSION(5, 19, 0) && version < KERNEL_VERSION(6, 1, 36)) ||
	       (version >= KERNEL_VERSION(6, 2, 0) && version < KERNEL_VERSION(6, 3, 10));
}

static void check_kernel(struct checkup *checkup, bool allow_unsafe_kernel)
{
	uint32_t version = kernel_version();
	AUTO_FREE char *name =
		xasprintf("Linux %u.%u.%u", version >> 16, version >> 8 & 0xff, version & 0xff);
	struct error *obstacle = NULL;

	if (version < KERNEL_VERSION(6, 1, 0))
		obstacle = error_new(
			"%s lacks BPF features that recording needs; use 6.1.36 or later", name);
	else if (kernel_can_lock_up(version) && !allow_unsafe_kernel)
		obstacle = error_new(
			"%s can lock up when BPF reads user memory in an interrupt; "
			"use 6.1.36, 6.3.10 or a later release or, if yours has that fix, "
			"pass --allow-unsafe-kernel",
			name);
	judge(checkup, name, obstacle);
	judge(checkup, "the kernel describes its types (BTF)",
	      access(KERNEL_TYPES_PATH, R_OK)
		      ? error_new("the kernel has no BTF: " KERNEL_TYPES_PATH
				  " is missing; mount /sys, or use a "
				  "kernel built with CONFIG_DEBUG_INFO_BTF")
		      : NULL);
}

bool machine_restricts_perf_events(void)
{
	return sysctl_number("kernel/perf_event_paranoid", 0) > 2;
}

static void require(struct checkup *checkup, struct capability capability)
{
	/* The kernel accepts the all-powerful capability in place of those split off from it. */
	bool is_held =
		capabilities_include(capability.value) || capabilities_include(CAP_SYS_ADMIN);

	judge(checkup, capability.name,
	      is_held ? NULL
		      : error_new(
				"recording needs %s %s; run it with sudo, or grant the capability",
				capability.name, capability.purpose));
}

static void check_capabilities(struct checkup *checkup)
{
	static const struct capability useful[] = {
		{ CAP_SYS_PTRACE, "CAP_SYS_PTRACE",
		  "other users' running processes have no names" },
		{ CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH", "private files have no names" },
		{ CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE",
		  "deleted libraries have no names" },
		{ CAP_SYSLOG, "CAP_SYSLOG", "kernel frames have no names" },
		{ CAP_SYS_ADMIN, "CAP_SYS_ADMIN", "probes and markers may not attach" },
	};

	require(checkup, (struct capability){ CAP_BPF, "CAP_BPF", "to load its programs" });
	require(checkup, (struct capability){ CAP_PERFMON, "CAP_PERFMON", "to sample" });
	if (machine_restricts_perf_events())
		require(checkup,
			(struct capability){ CAP_SYS_ADMIN, "CAP_SYS_ADMIN",
					     "while kernel.perf_event_paranoid is above 2" });
	for (size_t i = 0; i < ARRAY_SIZE(useful); i++) {
		AUTO_FREE char *text =
			xasprintf("without %s, %s", useful[i].name, useful[i].purpose);

		if (capabilities_include(useful[i].value))
			note(checkup, "ok", useful[i].name);
		else
			note(checkup, "limited", text);
	}
}

static struct error *check_proc(void)
{
	char pid[16] = "";

	if (readlink("/proc/self", pid, sizeof(pid) - 1) > 0 && strtol(pid, NULL, 10) == getpid())
		return NULL;
	return error_new("/proc does not show this PID namespace; mount one that does, as `unshare "
			 "--mount-proc` would");
}

static void ignore_events(void *context, const struct record *records, size_t count)
{
	(void)context, (void)records, (void)count;
}

/* With no targets, nothing is recorded. */
static void try_programs(struct checkup *checkup)
{
	struct source_options options = { .rate_hz = 1,
					  .ring_count = source_default_ring_count(),
					  .off_cpu = true,
					  .kernel_stacks = true,
					  .stack_limit_bytes = 64 << 10,
					  .handle = ignore_events };
	CLEANUP(source_destroyp) struct source *source = NULL;

	judge(checkup, "the programs load, and sample on cpu-clock",
	      source_create(&options, &source) ?: source_start(source));
}

struct error *preflight_check(FILE *report, bool allow_unsafe_kernel)
{
	struct checkup checkup = { report, NULL };
	const struct arch *arch = machine_arch();

	judge(&checkup, arch ? arch->name : NULL,
	      arch ? NULL : error_new("only x86_64 and aarch64 processors can be recorded"));
	check_kernel(&checkup, allow_unsafe_kernel);
	check_capabilities(&checkup);
	judge(&checkup, "/proc shows this PID namespace", check_proc());
	if (report && !checkup.first_obstacle)
		try_programs(&checkup);
	return checkup.first_obstacle;
}
