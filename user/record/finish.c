#include "record/finish.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "profile/heap.h"
#include "profile/merge.h"
#include "report/quality.h"
#include "resolve/embed.h"

struct symbolizer *symbolizer_for(const struct settings *settings,
				  const volatile sig_atomic_t *hurry)
{
	return symbolizer_create(&(struct symbolizer_options){
		.detail = settings->symbols.detail,
		.directories = &settings->symbols.directories,
		.use_debuginfod = settings->symbols.debuginfod,
		.debuginfod_timeout_ns = settings->symbols.debuginfod_timeout_ns,
		.hurry = hurry,
	});
}

static void describe_machine(struct profile *profile, const struct host *host,
			     const struct settings *settings)
{
	const struct string_vec *command = &settings->targets.command;
	const struct utsname *system = &host->system;
	AUTO_FREE char *text =
		xasprintf("%s %s %s", system->sysname, system->release, system->machine);

	profile->system = profile_intern(profile, text);
	profile->cpu_count = host->cpu_count;
	profile->title =
		profile_intern(profile, settings->name
						?: command->count ? basename(command->items[0])
								  : system->nodename);
	profile_add_text_fact(profile, "Recording", "Host", system->nodename);
	profile_add_text_fact(profile, "Recording", "Profiler", "plumbline " PLUMBLINE_VERSION);
}

static void add_own_cost(struct profile *profile)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	profile_add_number_fact(profile, COST_SECTION, "CPU time", "duration",
				(double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_MS);
	profile_add_number_fact(profile, COST_SECTION, "Peak memory", "bytes",
				(double)usage.ru_maxrss * 1024);
}

struct profile *finish_chunk(struct chunk *chunk, const struct settings *settings,
			     struct symbolizer *symbolizer, resolve_progress *progress)
{
	/* A store holds days of windows, so it keeps no more detail than its names have. */
	bool by_function = settings->use == SETTINGS_FOR_DAEMON &&
			   settings->symbols.detail == SYMBOL_DETAIL_FUNCTIONS;
	struct host host = chunk->host;
	struct profile *profile =
		resolve_chunk(chunk, symbolizer, (struct resolve_options){ progress, by_function });

	profile_drop_allocator_frames(profile);
	profile_settle_heap(profile);
	describe_machine(profile, &host, settings);
	quality_add_facts(profile);
	rules_apply(profile, &settings->attribute_rules);
	if (settings->tracks.merge_by_name)
		profile_merge_by_name(profile);
	if (settings->labels.count)
		labels_apply(profile, &settings->labels);
	if (settings->symbols.embed_sources)
		embed_sources(profile);
	settings_add_facts(settings, profile);
	if (settings->use != SETTINGS_FOR_DAEMON)
		add_own_cost(profile);
	return profile;
}
