#include "kernel/preflight.h"

#include <linux/version.h>
#include <sys/utsname.h>

#include "base/capabilities.h"
#include "kernel/features.h"
#include "kernel/kernel_types.h"
#include "kernel/source.h"
#include "kernel/sysctl.h"
#include "process/host.h"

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

/* Reading the types takes a tenth of a start, and from 6.1 on they hold no surprise. */
static struct error *find_kernel_obstacle(uint32_t version, bool allow_unsafe_kernel)
{
	CLEANUP(btf__freep) struct btf *types = NULL;

	if (access(KERNEL_TYPES_PATH, R_OK))
		return error_new("the kernel has no BTF: " KERNEL_TYPES_PATH " is missing; "
				 "mount /sys, or use a kernel built with CONFIG_DEBUG_INFO_BTF");
	if (version < KERNEL_VERSION(6, 1, 0)) {
		TRY(kernel_types_read(&types));
		TRY(error_advise(kernel_check_features(types),
				 "use Linux 6.1.36 or later, or see `plumbline check`"));
	}
	if (kernel_can_lock_up(version, types) && !allow_unsafe_kernel)
		return error_new(
			"the kernel can lock up when BPF reads user memory in an interrupt; "
			"use 6.1.36, 6.3.10 or a later release or, if yours has that fix, "
			"pass --allow-unsafe-kernel");
	return NULL;
}

static void check_kernel(struct checkup *checkup, bool allow_unsafe_kernel)
{
	uint32_t version = kernel_version();
	AUTO_FREE char *name =
		xasprintf("Linux %u.%u.%u", version >> 16, version >> 8 & 0xff, version & 0xff);
	AUTO_FREE char *good =
		xasprintf("%s, with BTF and the features that recording needs", name);

	judge(checkup, good,
	      error_wrap(find_kernel_obstacle(version, allow_unsafe_kernel), "%s", name));
	note(checkup, "note", "tested on Debian 12, with its kernels 6.1 and 6.12");
	note(checkup, "note",
	     "should work, but not tested: Debian 13, Ubuntu 24.04, Ubuntu 22.04 with its HWE "
	     "kernel, RHEL 9.4 and later, Fedora, Amazon Linux 2023");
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
static void try_programs(struct checkup *checkup, struct sampler *samplers)
{
	struct source_options options = { .rate_hz = 1,
					  .ring_count = source_default_ring_count(),
					  .samplers = samplers,
					  .kernel_stacks = true,
					  .stack_limit_bytes = 64 << 10,
					  .handle = ignore_events };
	CLEANUP(source_destroyp) struct source *source = NULL;

	judge(checkup, "the programs load, and sample on cpu-clock",
	      source_create(&options, &source) ?: source_start(source));
}

struct error *preflight_check(FILE *report, struct sampler *samplers, bool allow_unsafe_kernel)
{
	struct checkup checkup = { report, NULL };
	const struct arch *arch = host_arch();

	judge(&checkup, arch ? arch->name : NULL,
	      arch ? NULL : error_new("only x86_64 and aarch64 processors can be recorded"));
	check_kernel(&checkup, allow_unsafe_kernel);
	check_capabilities(&checkup);
	judge(&checkup, "/proc shows this PID namespace", check_proc());
	if (report && !checkup.first_obstacle)
		try_programs(&checkup, samplers);
	return checkup.first_obstacle;
}
