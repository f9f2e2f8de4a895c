#include "daemon/rotation.h"

#include <sys/param.h>

#include "base/text.h"
#include "daemon/thresholds.h"
#include "record/privileges.h"
#include "record/recorder.h"

/* A window that has grown to this ends early, so that memory is bounded at any rate. */
#define WINDOW_LIMIT_BYTES (16 << 20)
/* More than slewing moves the wall clock in a second. */
#define CLOCK_STEP_NS (250 * NS_PER_MS)
/* Growth of the resident size at which file pages are given back, and how often at most. */
#define TRIM_GROWTH_BYTES (28 * MIB)
#define TRIM_GAP_NS (5 * NS_PER_SECOND)

/* Deadlines are on CLOCK_MONOTONIC. */
struct rotation {
	struct settings settings;
	struct recorder *recorder;
	struct thresholds thresholds;
	const struct services *services;

	int64_t chunk_begin_ns;		/* on the history's clock */
	struct recorder_status counted; /* what the metrics have of the open chunk */
	int64_t window_deadline_ns;
	size_t window_bytes; /* in chunks that are sealed */
	int64_t wall_offset_ns;

	char *trigger_reason;	 /* while the time after a trigger is being sampled */
	int64_t trigger_from_ns; /* on the history's clock */
	int64_t trigger_deadline_ns;

	int64_t trimmed_ns;
	uint64_t trimmed_bytes; /* the least that has been resident since */
};

enum {
	ENDS_WINDOW = 1,
	ENDS_TRIGGER = 2,
	ENDS_SAMPLING = 4,
};

struct error *rotation_create(int argc, char **argv, bool is_first, struct rotation **out)
{
	CLEANUP(rotation_destroyp) struct rotation *rotation = xcalloc(1, sizeof(*rotation));

	TRY(settings_from_arguments(&rotation->settings, SETTINGS_FOR_DAEMON, argc, argv));
	TRY(thresholds_init(&rotation->thresholds, &rotation->settings.continuous.triggers));
	if (is_first)
		privileges_limit_to_recording(&rotation->settings);
	TRY(recorder_create(&rotation->settings, 0, &rotation->recorder));
	*out = TAKE(rotation);
	return NULL;
}

void rotation_destroy(struct rotation *rotation)
{
	recorder_destroyp(&rotation->recorder);
	thresholds_deinit(&rotation->thresholds);
	settings_deinit(&rotation->settings);
	free(rotation->trigger_reason);
	free(rotation);
}

const struct settings *rotation_settings(const struct rotation *rotation)
{
	return &rotation->settings;
}

/* It changes when the clock is set, and by the length of a suspend. */
static int64_t wall_offset_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
}

struct error *rotation_start(struct rotation *rotation, const struct services *services)
{
	rotation->services = services;
	rotation->chunk_begin_ns = clock_ns(CLOCK_BOOTTIME);
	rotation->wall_offset_ns = wall_offset_ns();
	rotation->window_deadline_ns =
		clock_ns(CLOCK_MONOTONIC) + rotation->settings.continuous.window_ns;
	rotation->trimmed_bytes = own_resident_bytes();
	services->shared->metrics.rate_hz = rotation->settings.sampling.rate_hz;
	thresholds_start(&rotation->thresholds, rotation->recorder);
	return recorder_start(rotation->recorder);
}

static void update_metrics(struct rotation *rotation)
{
	struct metrics *metrics = &rotation->services->shared->metrics;
	struct recorder_status status = recorder_status(rotation->recorder);

	metrics->samples += status.samples - rotation->counted.samples;
	metrics->lost_samples += status.lost_samples - rotation->counted.lost_samples;
	metrics->lost_events += status.lost_events - rotation->counted.lost_events;
	metrics->kernel_memory_bytes = status.kernel_memory_bytes;
	rotation->counted = status;
}

/*
 * Unwinding touches a few bytes all over each program, and the kernel maps their neighbours too.
 * Those pages are the page cache's, but they count as ours.
 */
static void trim_file_pages(struct rotation *rotation)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns - rotation->trimmed_ns < TRIM_GAP_NS)
		return;
	uint64_t resident_bytes = own_resident_bytes();

	rotation->trimmed_bytes = MIN(rotation->trimmed_bytes, resident_bytes);
	if (resident_bytes < rotation->trimmed_bytes + TRIM_GROWTH_BYTES)
		return;
	recorder_release_pages(rotation->recorder);
	rotation->trimmed_ns = now_ns;
	rotation->trimmed_bytes = own_resident_bytes();
}

struct error *rotation_run(struct rotation *rotation, int64_t deadline_ns, int wake_fd)
{
	deadline_ns = MIN(deadline_ns, rotation->window_deadline_ns);
	if (rotation->trigger_reason)
		deadline_ns = MIN(deadline_ns, rotation->trigger_deadline_ns);
	TRY(recorder_run(rotation->recorder, deadline_ns, wake_fd));
	update_metrics(rotation);
	trim_file_pages(rotation);
	return NULL;
}

static uint32_t next_rate_hz(const struct rotation *rotation, unsigned int ends)
{
	const struct settings *settings = &rotation->settings;

	if (ends & ENDS_SAMPLING)
		return 0;
	if (rotation->trigger_reason && !(ends & ENDS_TRIGGER))
		return MAX(settings->sampling.rate_hz, settings->continuous.triggers.rate_hz);
	return settings->sampling.rate_hz;
}

static struct error *seal(struct rotation *rotation, unsigned int ends)
{
	const struct continuous_settings *settings = &rotation->settings.continuous;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint32_t rate_hz = next_rate_hz(rotation, ends);
	struct sealed_chunk sealed = {
		.begin_ns = rotation->chunk_begin_ns,
		.end_ns = clock_ns(CLOCK_BOOTTIME),
		.ends_window = ends & ENDS_WINDOW,
		.trigger_from_ns = rotation->trigger_from_ns,
	};

	/* Naming reads whole symbol tables, which must not come on top of these pages. */
	if (ends & ENDS_WINDOW)
		recorder_release_pages(rotation->recorder);
	TRY(recorder_seal(rotation->recorder, rate_hz, &sealed.chunk));
	rotation->services->shared->metrics.rate_hz = rate_hz;
	rotation->chunk_begin_ns = sealed.end_ns;
	rotation->counted = (struct recorder_status){ 0 };
	rotation->window_bytes += chunk_size_bytes(sealed.chunk);
	if (ends & ENDS_WINDOW) {
		rotation->window_deadline_ns = now_ns + settings->window_ns;
		rotation->window_bytes = 0;
	}
	if (rotation->trigger_reason && (ends & ENDS_TRIGGER)) {
		sealed.trigger_reason = TAKE(rotation->trigger_reason);
		rotation->services->shared->triggered_ns = now_ns;
		recorder_focus(rotation->recorder, 0);
	}
	finisher_submit(rotation->services->finisher, sealed);
	return NULL;
}

struct error *rotation_trigger(struct rotation *rotation, const char *reason)
{
	const struct continuous_settings *settings = &rotation->settings.continuous;

	if (!settings->store.directory && !settings->triggers.directory) {
		warning("%s: there is nowhere to save a trigger; set continuous.store.directory",
			reason);
		return NULL;
	}
	if (rotation->trigger_reason)
		return NULL;
	AUTO_FREE char *printable = text_printable(reason);

	if (!rotation->settings.quiet)
		fprintf(stderr, "Triggered by %s.\n", printable);
	rotation->trigger_reason = xstrdup(reason);
	rotation->trigger_from_ns = clock_ns(CLOCK_BOOTTIME) - settings->triggers.before_ns;
	rotation->trigger_deadline_ns = clock_ns(CLOCK_MONOTONIC) + settings->triggers.after_ns;
	return seal(rotation, 0);
}

/* A window's times count from its start, so a step would misdate all that follows in it. */
static bool clock_has_stepped(struct rotation *rotation)
{
	int64_t earlier_ns = rotation->wall_offset_ns;

	rotation->wall_offset_ns = wall_offset_ns();
	return llabs(rotation->wall_offset_ns - earlier_ns) > CLOCK_STEP_NS;
}

/* A kill often comes soon after another trigger, which must not hide it. */
static struct error *obey_alarm(struct rotation *rotation, struct alarm alarm, int64_t now_ns)
{
	struct shared_state *shared = rotation->services->shared;
	int64_t last_ns = alarm.is_oom_kill ? shared->oom_triggered_ns : shared->triggered_ns;

	if (last_ns && now_ns - last_ns < rotation->settings.continuous.triggers.cooldown_ns)
		return NULL;
	if (alarm.is_oom_kill)
		shared->oom_triggered_ns = now_ns;
	if (!rotation->trigger_reason) {
		TRY(rotation_trigger(rotation, alarm.reason));
		if (rotation->trigger_reason)
			recorder_focus(rotation->recorder, alarm.pid);
	} else if (alarm.is_oom_kill && !strstr(rotation->trigger_reason, ", and then ")) {
		AUTO_FREE char *first = rotation->trigger_reason;

		rotation->trigger_reason = xasprintf("%s, and then %s", first, alarm.reason);
	}
	return NULL;
}

struct error *rotation_seal_if_due(struct rotation *rotation, bool is_demanded)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	unsigned int ends = 0;

	if (clock_has_stepped(rotation) || now_ns >= rotation->window_deadline_ns ||
	    rotation->window_bytes + rotation->counted.size_bytes >= WINDOW_LIMIT_BYTES)
		ends |= ENDS_WINDOW;
	if (rotation->trigger_reason && now_ns >= rotation->trigger_deadline_ns)
		ends |= ENDS_TRIGGER;
	if (ends || is_demanded)
		TRY(seal(rotation, ends));
	CLEANUP(alarm_deinit) struct alarm alarm = thresholds_poll(&rotation->thresholds);

	return alarm.reason ? obey_alarm(rotation, alarm, now_ns) : NULL;
}

struct error *rotation_flush(struct rotation *rotation)
{
	return seal(rotation, ENDS_WINDOW | ENDS_TRIGGER);
}

struct error *rotation_stop(struct rotation *rotation)
{
	return seal(rotation, ENDS_SAMPLING | ENDS_TRIGGER);
}
