#include "record/record.h"

#include <sys/param.h>

#include "base/clock.h"
#include "format/format.h"
#include "record/child.h"
#include "record/finish.h"
#include "record/interrupts.h"
#include "record/privileges.h"
#include "record/progress.h"
#include "report/summary.h"

#define STATUS_GAP_NS (250 * NS_PER_MS)

struct recording {
	const struct settings *settings;
	struct string_vec outputs;
	struct child child;
	const struct interrupts *interrupts;
	struct recorder *recorder;
	int early_signal; /* the latest before the recording began, or 0 */
	bool reached_memory_limit;
};

static void recording_deinit(struct recording *recording)
{
	recorder_destroyp(&recording->recorder);
	child_deinit(&recording->child);
	string_vec_free(&recording->outputs);
}

static bool has_command(const struct settings *settings)
{
	return settings->targets.command.count;
}

/* With other kinds of target, a new process may come at any time. */
static bool follows_only_pids(const struct target_settings *targets)
{
	return !targets->all && !targets->command.count && !targets->include.names.count &&
	       !targets->include.cgroups.count;
}

static bool is_over(struct recording *recording, const struct recorder_status *status)
{
	const struct settings *settings = recording->settings;

	interrupts_acknowledge(recording->interrupts);
	recording->reached_memory_limit =
		status->size_bytes >= (size_t)settings->memory_limit_bytes;
	return recording->interrupts->stop || recording->reached_memory_limit ||
	       (has_command(settings) && child_poll(&recording->child)) ||
	       (follows_only_pids(&settings->targets) && !status->process_count);
}

/* `length_ns` of 0 is no limit. A command has the terminal to itself. */
static struct error *collect(struct recording *recording, int64_t length_ns, bool shows_progress)
{
	int64_t begin_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t end_ns = length_ns ? begin_ns + length_ns : INT64_MAX;

	shows_progress &= !has_command(recording->settings);
	for (int64_t now_ns = begin_ns; now_ns < end_ns; now_ns = clock_ns(CLOCK_MONOTONIC)) {
		struct recorder_status status = recorder_status(recording->recorder);

		if (is_over(recording, &status))
			break;
		if (shows_progress)
			progress_of_recording(now_ns - begin_ns, &status);
		TRY(recorder_run(recording->recorder, MIN(end_ns, now_ns + STATUS_GAP_NS),
				 recording->interrupts->wake_fd));
	}
	return NULL;
}

static struct error *prepare(struct recording *recording)
{
	const struct settings *settings = recording->settings;
	int64_t unix_ns = clock_ns(CLOCK_REALTIME);

	vec_for_each(output, &settings->outputs) {
		vec_push(&recording->outputs, settings_expand_output(settings, *output, unix_ns));
		TRY(output_check(*vec_last(&recording->outputs)));
	}
	if (has_command(settings))
		TRY(child_fork(&recording->child, &settings->targets));
	privileges_limit_to_recording(settings);
	TRY(interrupts_catch(recording->child.pid, &recording->interrupts));
	return recorder_create(settings, recording->child.pid, &recording->recorder);
}

static struct error *error_too_early(int number)
{
	return error_new("signal %d (%s) came before the recording began, so nothing was saved",
			 number, strsignal(number));
}

static struct error *take_chunk(struct recording *recording, struct chunk **chunk)
{
	const struct settings *settings = recording->settings;

	if (recording->interrupts->stop)
		return error_too_early(recording->interrupts->latest);
	if (!settings->delay_ns)
		TRY(recorder_start(recording->recorder));
	if (has_command(settings))
		TRY(child_release(&recording->child));
	recording->early_signal = recording->interrupts->latest;
	if (settings->delay_ns) {
		TRY(collect(recording, settings->delay_ns, false));
		recording->early_signal = recording->interrupts->latest;
		TRY(recorder_start(recording->recorder));
	}
	struct error *error = collect(recording, settings->duration_ns, !settings->quiet);

	error_warn(error_advise(error, "saving what was recorded"));
	return recorder_seal(recording->recorder, 0, chunk);
}

/* One output that fails does not cost the others. */
static struct error *write_outputs(const struct recording *recording, const struct profile *profile)
{
	struct error *last_error = NULL;

	vec_for_each(path, &recording->outputs) {
		struct error *error = output_write(profile, *path);

		if (error) {
			error_warn(last_error);
			last_error = error;
		}
	}
	return last_error;
}

static void print_closing(const struct recording *recording, const struct profile *profile)
{
	summary_print(stderr, profile);
	fputc('\n', stderr);
	vec_for_each(path, &recording->outputs) {
		AUTO_FREE char *name = text_printable(*path);

		if (strstr(basename(name), ".json") || strstr(basename(name), ".jslb"))
			fprintf(stderr,
				"Saved %s. To read it:\n  plumbline open %s\n  plumbline report "
				"%s\n",
				name, name, name);
		else
			fprintf(stderr, "Saved %s.\n", name);
	}
}

static struct error *save(struct recording *recording, struct chunk *chunk)
{
	const struct settings *settings = recording->settings;
	const struct interrupts *interrupts = recording->interrupts;
	/* If no signal ended the recording, the next one is already the request to hurry. */
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer =
		symbolizer_for(settings, interrupts->stop ? &interrupts->hurry : &interrupts->stop);
	CLEANUP(profile_destroyp)
	struct profile *profile = finish_chunk(chunk, settings, symbolizer,
					       settings->quiet ? NULL : progress_of_naming);

	if (!settings->quiet)
		progress_clear();
	if (recording->reached_memory_limit) {
		profile_add_text_fact(profile, QUALITY_SECTION, "Stopped early",
				      "at the memory limit");
		warning("the recording reached its memory limit and was stopped; raise "
			"--memory-limit, or lower --rate");
	}
	if (!profile->threads.count && recording->early_signal)
		return error_too_early(recording->early_signal);
	if (!profile->threads.count)
		return error_new(
			"no target was running, so there is nothing to save; check --name, "
			"--cgroup, the exclusions and --delay");
	TRY(write_outputs(recording, profile));
	if (!settings->quiet)
		print_closing(recording, profile);
	return NULL;
}

struct error *record(const struct settings *settings, int *status)
{
	CLEANUP(recording_deinit) struct recording recording = { settings, .child = NO_CHILD };
	struct chunk *chunk;

	memory_start_with_huge_pages();
	TRY(prepare(&recording));
	/* Growing lists of samples would leave holes in the heap. */
	memory_return_freed_blocks();
	TRY(take_chunk(&recording, &chunk));
	memory_reuse_freed_blocks();
	privileges_limit_to_naming();
	TRY(save(&recording, chunk));
	recorder_destroy(TAKE(recording.recorder));
	if (!child_poll(&recording.child) && !settings->quiet)
		fputs("Waiting for the command, which is no longer recorded.\n", stderr);
	child_deinit(&recording.child);
	*status = recording.child.exit_status;
	return NULL;
}
