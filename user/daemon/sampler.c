#include "daemon/sampler.h"

#include <sys/param.h>

#include "daemon/thresholds.h"
#include "record/recorder.h"

/* A window that has grown to this ends early, so that memory is bounded at any rate. */
#define WINDOW_LIMIT_BYTES (16 << 20)
/* More than slewing moves the wall clock in a second. */
#define CLOCK_STEP_NS (250 * NS_PER_MS)
/* Growth of the resident size at which file pages are given back, and how often at most. */
#define TRIM_GROWTH_BYTES (28 * MIB)
#define TRIM_GAP_NS (5 * NS_PER_SECOND)

/* Deadlines are on CLOCK_MONOTONIC. */
struct sampler {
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

struct error *sampler_create(int argc, char **argv, struct sampler **out)
{
	CLEANUP(sampler_destroyp) struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	TRY(settings_from_arguments(&sampler->settings, SETTINGS_FOR_DAEMON, argc, argv));
	TRY(thresholds_init(&sampler->thresholds, &sampler->settings.continuous.triggers));
	TRY(recorder_create(&sampler->settings, 0, &sampler->recorder));
	*out = TAKE(sampler);
	return NULL;
}

void sampler_destroy(struct sampler *sampler)
{
	recorder_destroyp(&sampler->recorder);
	settings_deinit(&sampler->settings);
	free(sampler->trigger_reason);
	free(sampler);
}

const struct settings *sampler_settings(const struct sampler *sampler)
{
	return &sampler->settings;
}

/* It changes when the clock is set, and by the length of a suspend. */
static int64_t wall_offset_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
}

struct error *sampler_start(struct sampler *sampler, const struct services *services)
{
	sampler->services = services;
	sampler->chunk_begin_ns = clock_ns(CLOCK_BOOTTIME);
	sampler->wall_offset_ns = wall_offset_ns();
	sampler->window_deadline_ns =
		clock_ns(CLOCK_MONOTONIC) + sampler->settings.continuous.window_ns;
	sampler->trimmed_bytes = resident_bytes_of("self");
	services->shared->metrics.rate_hz = sampler->settings.sampling.rate_hz;
	return recorder_start(sampler->recorder);
}

static void update_metrics(struct sampler *sampler)
{
	struct metrics *metrics = &sampler->services->shared->metrics;
	struct recorder_status status = recorder_status(sampler->recorder);

	metrics->samples += status.samples - sampler->counted.samples;
	metrics->lost_samples += status.lost_samples - sampler->counted.lost_samples;
	metrics->lost_events += status.lost_events - sampler->counted.lost_events;
	metrics->kernel_memory_bytes = status.kernel_memory_bytes;
	sampler->counted = status;
}

/*
 * Unwinding touches a few bytes all over each program, and the kernel maps their neighbours too.
 * Those pages are the page cache's, but they count as ours.
 */
static void trim_file_pages(struct sampler *sampler)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t resident_bytes = resident_bytes_of("self");

	sampler->trimmed_bytes = MIN(sampler->trimmed_bytes, resident_bytes);
	if (now_ns - sampler->trimmed_ns < TRIM_GAP_NS ||
	    resident_bytes < sampler->trimmed_bytes + TRIM_GROWTH_BYTES)
		return;
	recorder_release_pages(sampler->recorder);
	sampler->trimmed_ns = now_ns;
	sampler->trimmed_bytes = resident_bytes_of("self");
}

struct error *sampler_run(struct sampler *sampler, int64_t deadline_ns, int wake_fd)
{
	deadline_ns = MIN(deadline_ns, sampler->window_deadline_ns);
	if (sampler->trigger_reason)
		deadline_ns = MIN(deadline_ns, sampler->trigger_deadline_ns);
	TRY(recorder_run(sampler->recorder, deadline_ns, wake_fd));
	update_metrics(sampler);
	trim_file_pages(sampler);
	return NULL;
}

static uint32_t next_rate_hz(const struct sampler *sampler, unsigned int ends)
{
	const struct settings *settings = &sampler->settings;

	if (ends & ENDS_SAMPLING)
		return 0;
	if (sampler->trigger_reason && !(ends & ENDS_TRIGGER))
		return MAX(settings->sampling.rate_hz, settings->continuous.triggers.rate_hz);
	return settings->sampling.rate_hz;
}

static struct error *seal(struct sampler *sampler, unsigned int ends)
{
	const struct continuous_settings *settings = &sampler->settings.continuous;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint32_t rate_hz = next_rate_hz(sampler, ends);
	struct sealed_chunk sealed = {
		.begin_ns = sampler->chunk_begin_ns,
		.end_ns = clock_ns(CLOCK_BOOTTIME),
		.ends_window = ends & ENDS_WINDOW,
		.trigger_from_ns = sampler->trigger_from_ns,
	};

	/* Naming reads whole symbol tables, which must not come on top of these pages. */
	if (ends & ENDS_WINDOW)
		recorder_release_pages(sampler->recorder);
	TRY(recorder_seal(sampler->recorder, rate_hz, &sealed.chunk));
	sampler->services->shared->metrics.rate_hz = rate_hz;
	sampler->chunk_begin_ns = sealed.end_ns;
	sampler->counted = (struct recorder_status){ 0 };
	sampler->window_bytes += chunk_size_bytes(sealed.chunk);
	if (ends & ENDS_WINDOW) {
		sampler->window_deadline_ns = now_ns + settings->window_ns;
		sampler->window_bytes = 0;
	}
	if (sampler->trigger_reason && (ends & ENDS_TRIGGER)) {
		sealed.trigger_reason = TAKE(sampler->trigger_reason);
		sampler->services->shared->triggered_ns = now_ns;
	}
	finisher_submit(sampler->services->finisher, sealed);
	return NULL;
}

struct error *sampler_trigger(struct sampler *sampler, const char *reason)
{
	const struct continuous_settings *settings = &sampler->settings.continuous;

	if (!settings->store.directory && !settings->triggers.directory) {
		warning("%s: there is nowhere to save a trigger; set continuous.store.directory",
			reason);
		return NULL;
	}
	if (sampler->trigger_reason)
		return NULL;
	if (!sampler->settings.quiet)
		fprintf(stderr, "Triggered by %s.\n", reason);
	sampler->trigger_reason = xstrdup(reason);
	sampler->trigger_from_ns = clock_ns(CLOCK_BOOTTIME) - settings->triggers.before_ns;
	sampler->trigger_deadline_ns = clock_ns(CLOCK_MONOTONIC) + settings->triggers.after_ns;
	return seal(sampler, 0);
}

/* A window's times count from its start, so a step would misdate all that follows in it. */
static bool clock_has_stepped(struct sampler *sampler)
{
	int64_t earlier_ns = sampler->wall_offset_ns;

	sampler->wall_offset_ns = wall_offset_ns();
	return llabs(sampler->wall_offset_ns - earlier_ns) > CLOCK_STEP_NS;
}

static bool is_cooling_down(const struct sampler *sampler, int64_t now_ns)
{
	int64_t triggered_ns = sampler->services->shared->triggered_ns;

	return triggered_ns &&
	       now_ns - triggered_ns < sampler->settings.continuous.triggers.cooldown_ns;
}

struct error *sampler_seal_if_due(struct sampler *sampler, bool is_demanded)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	unsigned int ends = 0;

	if (clock_has_stepped(sampler) || now_ns >= sampler->window_deadline_ns ||
	    sampler->window_bytes + sampler->counted.size_bytes >= WINDOW_LIMIT_BYTES)
		ends |= ENDS_WINDOW;
	if (sampler->trigger_reason && now_ns >= sampler->trigger_deadline_ns)
		ends |= ENDS_TRIGGER;
	if (ends || is_demanded)
		TRY(seal(sampler, ends));
	AUTO_FREE char *reason = thresholds_poll(&sampler->thresholds);

	if (reason && !is_cooling_down(sampler, now_ns))
		return sampler_trigger(sampler, reason);
	return NULL;
}

struct error *sampler_flush(struct sampler *sampler)
{
	return seal(sampler, ENDS_WINDOW | ENDS_TRIGGER);
}

struct error *sampler_stop(struct sampler *sampler)
{
	return seal(sampler, ENDS_SAMPLING | ENDS_TRIGGER);
}
