#include "settings/catalog.h"

#include "abi/control.h"
#include "settings/syntax.h"

#define AT(member) offsetof(struct settings, member)
#define RECORD_ONLY .only_for = SETTINGS_FOR_RECORD
#define DAEMON_ONLY .only_for = SETTINGS_FOR_DAEMON
#define RATE_LIMITS .min = 1, .max = 50000
#define THRESHOLD .initial = "0", .min = 1, .max = 100, .zero_is_off = true, DAEMON_ONLY
#define YEAR_NS (365 * NS_PER_DAY)
#define TIB (1024 * GIB)

/* Key, type, member, flag, the flag's argument, help; then whatever else applies. */
const struct setting setting_catalog[] = {
	{ "name", SETTING_TEXT, AT(name), "session-name", "NAME",
	  "The profile's title, and {name} in the names of outputs" },

	{ "targets.all", SETTING_SWITCH, AT(targets.all), "all", NULL,
	  "Record every process, even with a command; implied when there is no other target",
	  .letters = "a", .initial = "false" },
	{ "targets.pids", SETTING_PIDS, AT(targets.include.pids), "pid", "PID[,PID]",
	  "Record these processes and their descendants", .letters = "p" },
	{ "targets.names", SETTING_LIST, AT(targets.include.names), "name", "GLOB",
	  "Record the processes whose name matches" },
	{ "targets.cgroups", SETTING_LIST, AT(targets.include.cgroups), "cgroup", "PATH",
	  "Record the processes in this cgroup and below it" },
	{ "targets.exclude.pids", SETTING_PIDS, AT(targets.exclude.pids), "exclude-pid",
	  "PID[,PID]", "Leave out these processes and their descendants" },
	{ "targets.exclude.names", SETTING_LIST, AT(targets.exclude.names), "exclude-name", "GLOB",
	  "Leave out the processes whose name matches" },
	{ "targets.exclude.cgroups", SETTING_LIST, AT(targets.exclude.cgroups), "exclude-cgroup",
	  "PATH", "Leave out the processes in this cgroup and below it" },
	{ "targets.command", SETTING_COMMAND, AT(targets.command), NULL, "CMD...",
	  "Run this command, and record it and its descendants until it exits", RECORD_ONLY },
	{ "targets.environment", SETTING_PAIRS, AT(targets.environment), "env", "NAME=VALUE",
	  "Add to the command's environment", .is_secret = true, RECORD_ONLY },
	{ "targets.directory", SETTING_TEXT, AT(targets.directory), "directory", "DIR",
	  "Run the command in this directory", RECORD_ONLY },

	{ "sampling.rate", SETTING_RATE, AT(sampling.rate_hz), "rate", "HZ",
	  "Samples a second on each CPU", .letters = "Fr", .initial = "1000",
	  .daemon_initial = "19", RATE_LIMITS },
	{ "sampling.off_cpu", SETTING_SWITCH, AT(sampling.off_cpu), "off-cpu", NULL,
	  "Record where threads wait, and who wakes them", .initial = "true",
	  .daemon_initial = "false" },
	{ "sampling.events", SETTING_LIST, AT(sampling.events), "event", "NAME[,NAME]",
	  "Also sample these events, such as page-faults, cycles or a tracepoint", .letters = "e",
	  .is_set_of_words = true, .check = check_event },
	{ "sampling.heap", SETTING_SWITCH, AT(sampling.heap), "heap", NULL,
	  "Record where memory is allocated, and what is not freed", .initial = "false" },
	{ "sampling.heap_interval", SETTING_SIZE, AT(sampling.heap_interval_bytes), "heap-interval",
	  "SIZE", "The bytes allocated for each sample of the heap; 1 takes every block",
	  .initial = "512KiB", .min = 1, .max = GIB },
	{ "sampling.responsiveness", SETTING_SWITCH, AT(sampling.responsiveness), "responsiveness",
	  NULL, "Mark the times in which a thread stays away from its event loop",
	  .initial = "false" },
	{ "sampling.stall_threshold", SETTING_DURATION, AT(sampling.stall_threshold_ns),
	  "stall-threshold", "DURATION", "The shortest such time that is marked", .initial = "20ms",
	  .min = NS_PER_MS, .max = NS_PER_HOUR },
	{ "sampling.kernel_stacks", SETTING_SWITCH, AT(sampling.kernel_stacks), "kernel-stacks",
	  NULL, "Record the kernel's frames", .initial = "true" },
	{ "sampling.stack_size", SETTING_SIZE, AT(sampling.stack_size_bytes), "stack-size", "SIZE",
	  "The most of a stack that one sample copies", .initial = "1088KiB", .min = 4 * KIB,
	  .max = 8 * MIB },
	{ "sampling.buffer_size", SETTING_SIZE, AT(sampling.buffer_size_bytes), "buffer-size",
	  "SIZE", "The kernel's buffer for samples; 0 fits it to the rate and the CPUs",
	  .initial = "0", .min = 64 * KIB, .max = GIB, .zero_is_off = true },
	{ "sampling.readers", SETTING_NUMBER, AT(sampling.readers), "readers", "N",
	  "The threads that read samples, and the parts of the buffer; 0 is one for 16 CPUs",
	  .initial = "0", .min = 1, .max = STACK_RING_LIMIT, .zero_is_off = true },
	{ "sampling.allow_unsafe_kernel", SETTING_SWITCH, AT(sampling.allow_unsafe_kernel),
	  "allow-unsafe-kernel", NULL, "Record even on a kernel that sampling is known to lock up",
	  .initial = "false" },

	{ "delay", SETTING_DURATION, AT(delay_ns), "delay", "DURATION",
	  "Wait this long before recording", .initial = "0", .max = YEAR_NS, RECORD_ONLY },
	{ "duration", SETTING_DURATION, AT(duration_ns), "duration", "DURATION",
	  "Stop after this long; 0 is no limit", .letters = "d", .initial = "0", .min = NS_PER_MS,
	  .max = YEAR_NS, .zero_is_off = true },
	{ "memory_limit", SETTING_SIZE, AT(memory_limit_bytes), "memory-limit", "SIZE",
	  "Stop and save when the recording takes this much memory", .initial = "2GiB", .min = MIB,
	  .max = TIB, RECORD_ONLY },

	{ "probes.markers", SETTING_SWITCH, AT(probes.markers), "markers", NULL,
	  "Record the markers of programs that use plumbline/marker.h", .initial = "true",
	  .daemon_initial = "false" },
	{ "probes.usdt", SETTING_LIST, AT(probes.usdt), "usdt", "BINARY:PROVIDER:NAME",
	  "Add a marker at each hit of this USDT probe", .check = check_usdt },
	{ "probes.functions", SETTING_LIST, AT(probes.functions), "trace-function", "BINARY:SYMBOL",
	  "Add a marker that spans each call of this function", .check = check_function },
	{ "probes.tracepoints", SETTING_LIST, AT(probes.tracepoints), "tracepoint", "GROUP:NAME",
	  "Add a marker at each hit of this kernel tracepoint", .check = check_tracepoint },

	{ "counters.memory", SETTING_SWITCH, AT(counters.memory), "memory-counter", NULL,
	  "Graph each process's resident memory", .initial = "true" },
	{ "counters.cpu", SETTING_SWITCH, AT(counters.cpu), "cpu-counter", NULL,
	  "Graph each process's CPU use", .initial = "true" },
	{ "counters.power", SETTING_SWITCH, AT(counters.power), "power", NULL,
	  "Graph the machine's power, from its energy counters", .initial = "false" },

	{ "tracks.per_cpu", SETTING_SWITCH, AT(tracks.per_cpu), "per-cpu", NULL,
	  "Add a track for each CPU, showing who ran on it", .initial = "false" },
	{ "tracks.merge_by_name", SETTING_SWITCH, AT(tracks.merge_by_name), "merge-by-name", NULL,
	  "Show processes and threads of the same name as one track", .initial = "false" },

	{ "symbols.detail", SETTING_CHOICE, AT(symbols.detail), "symbols",
	  "addresses|functions|lines", "How far to name code; lines includes inlined functions",
	  .initial = "lines", .daemon_initial = "functions" },
	{ "symbols.directories", SETTING_LIST, AT(symbols.directories), "symbol-dir", "DIR",
	  "Also look for debug files here" },
	{ "symbols.debuginfod", SETTING_SWITCH, AT(symbols.debuginfod), "debuginfod", NULL,
	  "Download missing debug files from the servers in DEBUGINFOD_URLS", .initial = "false" },
	{ "symbols.debuginfod_timeout", SETTING_DURATION, AT(symbols.debuginfod_timeout_ns),
	  "debuginfod-timeout", "DURATION", "The time allowed for those downloads",
	  .initial = "30s", .min = NS_PER_MS, .max = NS_PER_HOUR },
	{ "symbols.embed_sources", SETTING_SWITCH, AT(symbols.embed_sources), "embed-sources", NULL,
	  "Put the sampled source files into the profile", .initial = "false" },

	{ "runtimes.python", SETTING_SWITCH, AT(runtimes.python), "python", NULL,
	  "Show Python functions among the interpreter's frames", .initial = "true" },
	{ "runtimes.java", SETTING_SWITCH, AT(runtimes.java), "java", NULL,
	  "Read Java frames from the JVM's memory", .initial = "true" },
	{ "runtimes.javascript", SETTING_SWITCH, AT(runtimes.javascript), "javascript", NULL,
	  "Read JavaScript frames from Node's memory", .initial = "true" },
	{ "runtimes.jit", SETTING_SWITCH, AT(runtimes.jit), "jit", NULL,
	  "Name JIT code from perf maps and jitdump files", .initial = "true" },

	{ "output", SETTING_LIST, AT(outputs), "output", "FILE",
	  "Write here; the extension picks the format: .json[.gz], .jslb[.gz], .pb.gz, .folded or "
	  ".html",
	  .letters = "o", .initial = "profile.json.gz", .check = check_output, RECORD_ONLY },
	{ "quiet", SETTING_SWITCH, AT(quiet), "quiet", NULL, "Print only warnings and errors",
	  .letters = "q", .initial = "false" },
	{ "labels", SETTING_LABELS, AT(labels), "labels", "FILE",
	  "Stack labels; the flag takes them from another session file" },

	{ "continuous.window", SETTING_DURATION, AT(continuous.window_ns), "window", "DURATION",
	  "The time that one stored or pushed profile covers", .initial = "1m",
	  .min = 100 * NS_PER_MS, .max = 30 * NS_PER_MINUTE, DAEMON_ONLY },
	{ "continuous.store.directory", SETTING_TEXT, AT(continuous.store.directory), "store",
	  "DIR", "Keep windows in this directory", DAEMON_ONLY },
	{ "continuous.store.max_size", SETTING_SIZE, AT(continuous.store.max_size_bytes),
	  "store-max-size", "SIZE", "Delete the oldest windows beyond this total",
	  .initial = "1GiB", .min = 4 * KIB, .max = 1024 * TIB, DAEMON_ONLY },
	{ "continuous.store.max_age", SETTING_DURATION, AT(continuous.store.max_age_ns),
	  "store-max-age", "DURATION", "Delete older windows and trigger profiles; 0 is no limit",
	  .initial = "7d", .min = NS_PER_SECOND, .max = 20 * YEAR_NS, .zero_is_off = true,
	  DAEMON_ONLY },
	{ "continuous.memory", SETTING_SIZE, AT(continuous.memory_bytes), "history-memory", "SIZE",
	  "The memory for the history that snapshots and triggers draw on", .initial = "32MiB",
	  .min = 4 * KIB, .max = TIB, DAEMON_ONLY },
	{ "continuous.control_socket", SETTING_TEXT, AT(continuous.control_socket),
	  "control-socket", "PATH", "Where snapshots are asked for",
	  .initial = "/run/plumbline/control", .check = check_socket_path, DAEMON_ONLY },
	{ "continuous.listen", SETTING_TEXT, AT(continuous.listen.address), "listen",
	  "ADDRESS:PORT", "Serve /debug/pprof/profile, /metrics and /healthz here",
	  .check = check_listen_address, DAEMON_ONLY },
	{ "continuous.listen_token_file", SETTING_TEXT, AT(continuous.listen.token_file),
	  "listen-token-file", "FILE", "Answer only clients that bring the token in this file",
	  DAEMON_ONLY },
	{ "continuous.listen_certificate_file", SETTING_TEXT,
	  AT(continuous.listen.tls.certificate_file), "listen-certificate-file", "FILE",
	  "Serve HTTPS, with this chain of certificates in PEM format", DAEMON_ONLY },
	{ "continuous.listen_key_file", SETTING_TEXT, AT(continuous.listen.tls.key_file),
	  "listen-key-file", "FILE", "The certificate's private key, in PEM format", DAEMON_ONLY },

	{ "continuous.triggers.cpu", SETTING_PERCENTAGE, AT(continuous.triggers.cpu_percent),
	  "trigger-cpu", "PERCENT", "Trigger when the CPUs are this busy for a second; 0 is off",
	  THRESHOLD },
	{ "continuous.triggers.cpu_pressure", SETTING_PERCENTAGE,
	  AT(continuous.triggers.cpu_pressure_percent), "trigger-cpu-pressure", "PERCENT",
	  "Trigger when some task waits for a CPU this much of a second; 0 is off", THRESHOLD },
	{ "continuous.triggers.memory_pressure", SETTING_PERCENTAGE,
	  AT(continuous.triggers.memory_pressure_percent), "trigger-memory-pressure", "PERCENT",
	  "Trigger when some task waits for memory this much of a second; 0 is off", THRESHOLD },
	{ "continuous.triggers.io_pressure", SETTING_PERCENTAGE,
	  AT(continuous.triggers.io_pressure_percent), "trigger-io-pressure", "PERCENT",
	  "Trigger when some task waits for I/O this much of a second; 0 is off", THRESHOLD },
	{ "continuous.triggers.process_memory", SETTING_SIZE,
	  AT(continuous.triggers.process_memory_bytes), "trigger-process-memory", "SIZE",
	  "Trigger when a process has this much resident memory; 0 is off", .initial = "0",
	  .min = MIB, .max = 1024 * TIB, .zero_is_off = true, DAEMON_ONLY },
	{ "continuous.triggers.before", SETTING_DURATION, AT(continuous.triggers.before_ns),
	  "trigger-before", "DURATION", "The time saved from before a trigger", .initial = "1m",
	  .max = NS_PER_HOUR, DAEMON_ONLY },
	{ "continuous.triggers.after", SETTING_DURATION, AT(continuous.triggers.after_ns),
	  "trigger-after", "DURATION", "The time saved from after it", .initial = "10s",
	  .max = 10 * NS_PER_MINUTE, DAEMON_ONLY },
	{ "continuous.triggers.rate", SETTING_RATE, AT(continuous.triggers.rate_hz), "trigger-rate",
	  "HZ", "The sampling rate for the time after, if it is higher than the usual one",
	  .initial = "190", RATE_LIMITS, DAEMON_ONLY },
	{ "continuous.triggers.heap", SETTING_SWITCH, AT(continuous.triggers.heap), "trigger-heap",
	  NULL, "When a process's memory is the cause, record its heap for the time after",
	  .initial = "false", DAEMON_ONLY },
	{ "continuous.triggers.cooldown", SETTING_DURATION, AT(continuous.triggers.cooldown_ns),
	  "trigger-cooldown", "DURATION", "Ignore thresholds for this long after a trigger's end",
	  .initial = "10m", .max = YEAR_NS, DAEMON_ONLY },
	{ "continuous.triggers.directory", SETTING_TEXT, AT(continuous.triggers.directory),
	  "trigger-directory", "DIR",
	  "Save trigger profiles here, instead of the store's triggers/", DAEMON_ONLY },
	{ "continuous.triggers.max_size", SETTING_SIZE, AT(continuous.triggers.max_size_bytes),
	  "trigger-max-size", "SIZE", "Delete the oldest trigger profiles beyond this total",
	  .initial = "256MiB", .min = 4 * KIB, .max = 1024 * TIB, DAEMON_ONLY },

	{ "continuous.push.url", SETTING_TEXT, AT(continuous.push.url), "push-url", "URL",
	  "Send each window to this Pyroscope server", .check = check_url, .is_secret = true,
	  DAEMON_ONLY },
	{ "continuous.push.credentials_file", SETTING_TEXT, AT(continuous.push.credentials_file),
	  "push-credentials-file", "FILE", "A file that holds USER:PASSWORD, or a bearer token",
	  DAEMON_ONLY },
	{ "continuous.push.ca_file", SETTING_TEXT, AT(continuous.push.ca_file), "push-ca-file",
	  "FILE", "Trust these certificates instead of the system's", DAEMON_ONLY },
	{ "continuous.push.tenant", SETTING_TEXT, AT(continuous.push.tenant), "push-tenant", "ID",
	  "The X-Scope-OrgID header", .check = check_header_value, DAEMON_ONLY },
	{ "continuous.push.service", SETTING_TEXT, AT(continuous.push.service), "push-service",
	  "NAME", "One service_name for everything, instead of each process's own name",
	  DAEMON_ONLY },
	{ "continuous.push.labels", SETTING_PAIRS, AT(continuous.push.labels), "push-label",
	  "NAME=VALUE", "Add this label to every series", .check = check_series_label,
	  DAEMON_ONLY },
	{ "continuous.push.timeout", SETTING_DURATION, AT(continuous.push.timeout_ns),
	  "push-timeout", "DURATION", "The time allowed for one request", .initial = "10s",
	  .min = 10 * NS_PER_MS, .max = 10 * NS_PER_MINUTE, DAEMON_ONLY },
	{ "continuous.push.queue_size", SETTING_SIZE, AT(continuous.push.queue_size_bytes),
	  "push-queue-size", "SIZE", "Drop the oldest unsent profiles beyond this total",
	  .initial = "8MiB", .min = 4 * KIB, .max = GIB, DAEMON_ONLY },
};

_Static_assert(ARRAY_SIZE(setting_catalog) == SETTING_COUNT, "SETTING_COUNT counts the catalog");

const struct setting_group setting_groups[] = {
	{ "Session and targets", "name" },
	{ "Sampling", "sampling.rate" },
	{ "Markers, counters and tracks", "probes.markers" },
	{ "Names", "symbols.detail" },
	{ "Output", "output" },
	{ "Continuous profiling", "continuous.window" },
	{ "Triggers", "continuous.triggers.cpu" },
	{ "Pushing to Pyroscope", "continuous.push.url" },
	{ NULL },
};

const struct setting *setting_find(const char *key)
{
	for_each_setting(setting)
		if (strcmp(setting->key, key) == 0)
			return setting;
	return NULL;
}

const struct setting_group *setting_group(const struct setting *setting)
{
	const struct setting_group *group = setting_groups;

	while (group[1].title && setting_find(group[1].first_key) <= setting)
		group++;
	return group;
}
