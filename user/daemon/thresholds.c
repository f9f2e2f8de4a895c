#include "daemon/thresholds.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/directory.h"
#include "profile/conditions.h"

/* A shorter time says too little: CPU use is counted in hundredths of a second. */
#define READING_GAP_NS (900 * NS_PER_MS)
/* A scan opens a file for each process. It also takes this long to sample a subject's CPU use. */
#define SCAN_GAP_NS (5 * NS_PER_SECOND)

enum {
	SCANS_IN_GROWTH_PERIOD = 4
};

/* A service or a cgroup that has had a process since the last scan. */
struct subject {
	char *title;
	char *cgroup; /* for a service, that of one of its processes; may be NULL */
	bool is_seen;
	uint64_t cpu_ns;
	struct gauge_reading readings[GAUGE_COUNT];
};

static int64_t limit_percent(const struct trigger_settings *settings, enum gauge gauge)
{
	return (int64_t[]){ settings->cpu_percent, settings->cpu_pressure_percent,
			    settings->memory_pressure_percent,
			    settings->io_pressure_percent }[gauge];
}

struct error *thresholds_init(struct thresholds *thresholds,
			      const struct trigger_settings *settings)
{
	*thresholds = (struct thresholds){
		.settings = settings,
		.next_reading_ns = clock_ns(CLOCK_MONOTONIC) + READING_GAP_NS,
	};
	growth_init(&thresholds->growth, settings->memory_growth_period_ns);
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (limit_percent(settings, gauge))
			TRY(error_advise(gauge_read(gauge, NULL, &thresholds->readings[gauge]),
					 "remove that trigger, or for pressure boot with psi=1"));
	return NULL;
}

static void subject_deinit(struct subject *subject)
{
	free(subject->title);
	free(subject->cgroup);
}

void thresholds_deinit(struct thresholds *thresholds)
{
	vec_for_each(subject, &thresholds->subjects)
		subject_deinit(subject);
	vec_free(&thresholds->subjects);
	growth_deinit(&thresholds->growth);
	alarm_deinit(&thresholds->alarm);
}

static void raise_alarm(struct thresholds *thresholds, struct alarm alarm)
{
	if (thresholds->alarm.reason && (!alarm.is_oom_kill || thresholds->alarm.is_oom_kill)) {
		alarm_deinit(&alarm);
		return;
	}
	alarm_deinit(&thresholds->alarm);
	thresholds->alarm = alarm;
}

/* `subject` is NULL for the machine. */
static char *title_of_process(uint32_t pid, const char *name, const struct subject *subject)
{
	return xasprintf("process %u (%s)%s%s", pid, name, subject ? " of " : "",
			 subject ? subject->title : "");
}

static void check_memory(struct thresholds *thresholds, uint32_t pid, const struct subject *subject)
{
	const struct trigger_settings *settings = thresholds->settings;
	const struct process_memory_use use = memory_use_of(pid);
	/* A process that only reads a mapped file, or a database's shared buffers, does not grow.
	 */
	const uint64_t rise_bytes = settings->memory_growth_bytes && use.resident_bytes
					    ? growth_note(&thresholds->growth, pid, use.own_bytes)
					    : 0;
	const bool has_grown = rise_bytes && rise_bytes >= (uint64_t)settings->memory_growth_bytes;

	if (thresholds->alarm.reason ||
	    (!has_grown && (!settings->process_memory_bytes ||
			    use.resident_bytes < (uint64_t)settings->process_memory_bytes)))
		return;
	AUTO_FREE char *name = task_name_of(pid);
	AUTO_FREE char *title = title_of_process(pid, name, subject);

	raise_alarm(thresholds,
		    (struct alarm){ has_grown ? xasprintf("%s grew by %" PRIu64 " MiB", title,
							  rise_bytes / MIB)
					      : xasprintf("%s at %" PRIu64 " MiB", title,
							  use.resident_bytes / MIB),
				    pid });
}

static void check_gauge(struct thresholds *thresholds, enum gauge gauge, struct subject *subject)
{
	const int64_t limit = limit_percent(thresholds->settings, gauge);
	struct gauge_reading now = { subject ? subject->cpu_ns : 0, clock_ns(CLOCK_MONOTONIC) };

	if (!limit || (subject && !subject->cgroup && gauge != GAUGE_CPU))
		return;
	struct error *error = subject && gauge == GAUGE_CPU
				      ? NULL
				      : gauge_read(gauge, subject ? subject->cgroup : NULL, &now);

	if (error) {
		(thresholds->has_warned ? error_destroy : error_warn)(error);
		thresholds->has_warned = true;
		return;
	}
	int64_t percent =
		gauge_advance(&(subject ? subject->readings : thresholds->readings)[gauge], now);

	if (percent >= limit)
		raise_alarm(thresholds,
			    (struct alarm){ xasprintf("%s%s%s at %" PRId64 "%%", gauge_name(gauge),
						      subject ? " of " : "",
						      subject ? subject->title : "", percent) });
}

static struct subject *charge_subject(struct thresholds *thresholds, const char *kind,
				      const char *name, const char *cgroup, uint64_t cpu_ns)
{
	AUTO_FREE char *title = xasprintf("%s %s", kind, name);
	struct subject *subject = NULL;

	vec_for_each(known, &thresholds->subjects)
		subject = subject ?: strcmp(known->title, title) == 0 ? known : NULL;
	if (!subject) {
		subject = vec_extend(&thresholds->subjects, 1);
		*subject = (struct subject){ TAKE(title), cgroup ? xstrdup(cgroup) : NULL };
		/* All of its first CPU time was spent since the last scan. */
		subject->readings[GAUGE_CPU].whole = thresholds->scanned_ns;
	}
	subject->is_seen = true;
	subject->cpu_ns += cpu_ns;
	return subject;
}

/* Adds a process's time to each subject that it belongs to, and yields one of them or NULL. */
static struct subject *charge_subjects(struct thresholds *thresholds,
				       const struct process_notice *process)
{
	struct subject *subject = NULL;

	vec_for_each(path, &thresholds->settings->cgroups)
		if (attribute_matches(ATTRIBUTE_CGROUP, *path, process->cgroup))
			subject =
				charge_subject(thresholds, "cgroup", *path, *path, process->cpu_ns);
	vec_for_each(pattern, &thresholds->settings->services)
		if (attribute_matches(ATTRIBUTE_SERVICE, *pattern, process->service))
			return charge_subject(thresholds, "service", process->service,
					      process->cgroup, process->cpu_ns);
	return subject;
}

static void hear(void *context, const struct process_notice *process)
{
	struct thresholds *thresholds = context;
	const struct trigger_settings *settings = thresholds->settings;
	const struct subject *subject = charge_subjects(thresholds, process);

	if (!subject && triggers_have_subjects(settings))
		return;
	if (process->kind == NOTICE_ALIVE && triggers_watch_memory(settings))
		check_memory(thresholds, process->pid, subject);
	if (process->kind != NOTICE_OOM_KILL || !settings->out_of_memory)
		return;
	AUTO_FREE char *title = title_of_process(process->pid, process->name, subject);

	raise_alarm(thresholds, (struct alarm){ xasprintf("the out-of-memory kill of %s", title),
						.is_oom_kill = true });
}

void thresholds_start(struct thresholds *thresholds, struct recorder *recorder)
{
	thresholds->recorder = recorder;
	thresholds->scanned_ns = clock_ns(CLOCK_MONOTONIC);
	if (thresholds->settings->out_of_memory || triggers_have_subjects(thresholds->settings))
		recorder_listen(recorder, (struct process_listener){ hear, thresholds });
}

static bool check_or_forget(struct thresholds *thresholds, struct subject *subject)
{
	if (!subject->is_seen) {
		subject_deinit(subject);
		return false;
	}
	subject->is_seen = false;
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		check_gauge(thresholds, gauge, subject);
	return true;
}

static void scan_machine(struct thresholds *thresholds)
{
	CLEANUP(closedirp) DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);

		if (pid)
			check_memory(thresholds, pid, NULL);
	}
}

static void scan(struct thresholds *thresholds, int64_t now_ns)
{
	growth_begin_round(&thresholds->growth, now_ns);
	if (triggers_have_subjects(thresholds->settings))
		recorder_tell_of_processes(thresholds->recorder);
	else if (triggers_watch_memory(thresholds->settings))
		scan_machine(thresholds);
	vec_keep(subject, &thresholds->subjects, check_or_forget(thresholds, subject));
	thresholds->scanned_ns = now_ns;
	thresholds->next_scan_ns =
		now_ns + MIN(SCAN_GAP_NS, thresholds->growth.period_ns / SCANS_IN_GROWTH_PERIOD);
}

struct alarm thresholds_poll(struct thresholds *thresholds)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns >= thresholds->next_reading_ns) {
		thresholds->next_reading_ns = now_ns + READING_GAP_NS;
		for (enum gauge gauge = 0;
		     gauge < GAUGE_COUNT && !triggers_have_subjects(thresholds->settings); gauge++)
			check_gauge(thresholds, gauge, NULL);
		if (now_ns >= thresholds->next_scan_ns)
			scan(thresholds, now_ns);
	}
	struct alarm alarm = thresholds->alarm;

	thresholds->alarm = (struct alarm){ 0 };
	return alarm;
}
