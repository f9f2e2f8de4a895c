#include "sampler/probe/probes.h"

#include <sched.h>

#include "kernel/event_name.h"
#include "kernel/loader.h"
#include "kernel/perf_event.h"
#include "profile/measure.h"
#include "sampler/probe/function_sites.h"
#include "sampler/probe/marker_probes.h"
#include "sampler/probe/probe_markers.h"
#include "sampler/probe/tracepoint.h"
#include "sampler/uprobe.h"

struct probes {
	struct sampler sampler;
	struct probe_choice choice;
	struct string_vec counted; /* the tracepoints that are only measures */
	VEC(struct bpf_link *) links;
	struct marker_probes marked_files;
	struct probe_markers markers;
};

static struct error *keep_link(struct probes *probes, struct bpf_link *link)
{
	if (!link)
		return probe_refusal();
	vec_push(&probes->links, link);
	return NULL;
}

static struct probe *add_meaning(struct probes *probes, const char *name, uint32_t *number)
{
	*number = probes->markers.meanings.count;
	vec_push(&probes->markers.meanings, (struct probe){ xstrdup(name) });
	return vec_last(&probes->markers.meanings);
}

static struct error *attach_function(struct probes *probes, const char *binary, const char *name)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(object_unrefp) struct object *object = NULL;
	CLEANUP(vec_free) struct function_sites found = { 0 };
	uint32_t number;

	TRY(host_open_program(binary, &fd, &object));
	TRY(function_sites_find(object, name, probes->choice.symbol_directories, &found));
	add_meaning(probes, name, &number);
	/* The kernel runs the latest probe at an address first, and an entry must precede its end.
	 */
	for (size_t i = found.sites.count; i-- > 0;) {
		const struct function_site *site = &found.sites.items[i];

		TRY(keep_link(probes,
			      uprobe_attach(probes->sampler.loader->programs->progs.on_uprobe, fd,
					    object, (struct uprobe_site){ site->relative_address },
					    probe_cookie(number, site->role, found.is_go))));
	}
	return NULL;
}

static struct error *attach_usdt(struct probes *probes, const char *binary, const char *both)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(object_unrefp) struct object *object = NULL;
	AUTO_FREE char *provider = xstrndup(both, strcspn(both, ":"));
	const char *name = both + strlen(provider) + (both[strlen(provider)] == ':');
	uint32_t number;

	TRY(host_open_program(binary, &fd, &object));
	if (!uprobe_find_usdt(object, provider, name, &(struct uprobe_site){ 0 }))
		return error_usage("%s has no such probe; `readelf -n` lists its probes",
				   object->path);
	struct probe *probe = add_meaning(probes, both, &number);

	for (size_t i = 0; i < PROBE_ARGUMENT_LIMIT; i++)
		vec_push(&probe->fields,
			 (struct probe_field){ xasprintf("arg%zu", i), i * sizeof(int64_t),
					       sizeof(int64_t), PROBE_FIELD_UNTYPED });
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	LIBBPF_OPTS(bpf_usdt_opts, options, .usdt_cookie = probe_cookie(number, PROBE_INSTANT, 0));
	return keep_link(probes,
			 bpf_program__attach_usdt(probes->sampler.loader->programs->progs.on_usdt,
						  EVERY_PROCESS, path, provider, name, &options));
}

/* The program runs on every CPU, whichever one its event was opened on. */
static struct error *attach_tracepoint(struct probes *probes, const char *name,
				       enum probe_role role)
{
	struct tracepoint tracepoint;
	uint32_t number;

	/* Hits would count twice. */
	vec_for_each(earlier, &probes->markers.meanings)
		if (earlier->is_measure && strcmp(earlier->name, name) == 0)
			return NULL;
	TRY(tracepoint_find(name, &tracepoint, add_meaning(probes, name, &number)));
	probes->markers.meanings.items[number].is_measure = true;
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
					      .config = tracepoint.id };
	int cpu = sched_getcpu(), fd = perf_event_open_on_cpu(&attributes, cpu);

	if (fd < 0)
		return perf_event_error("its event", cpu);
	LIBBPF_OPTS(bpf_perf_event_opts, options,
		    .bpf_cookie = probe_cookie(number, role,
					       tracepoint.record_bytes |
						       tracepoint.paths << DETAIL_PATHS_SHIFT));
	struct error *error =
		keep_link(probes, bpf_program__attach_perf_event_opts(
					  probes->sampler.loader->programs->progs.on_tracepoint, fd,
					  &options));

	if (error)
		close(fd);
	return error;
}

typedef struct error *file_attacher(struct probes *probes, const char *binary, const char *rest);

/* Each entry is BINARY:REST, and either part may hold colons: the binary is the first that exists.
 */
static struct error *attach_in_files(struct probes *probes, const struct string_vec *entries,
				     file_attacher *attach)
{
	vec_for_each(entry, entries) {
		const char *colon = strchrnul(*entry, ':');

		for (const char *at = strchr(*entry, ':'); at; at = strchr(at + 1, ':')) {
			AUTO_FREE char *prefix = xstrndup(*entry, at - *entry);

			if (access(prefix, F_OK) == 0) {
				colon = at;
				break;
			}
		}
		AUTO_FREE char *binary = xstrndup(*entry, colon - *entry);

		TRY(error_wrap(attach(probes, binary, colon + 1), "cannot probe %s", *entry));
	}
	return NULL;
}

static void load(struct sampler *sampler)
{
	const struct probe_choice *choice = &((struct probes *)sampler)->choice;
	struct programs *programs = sampler->loader->programs;
	size_t tracepoint_count =
		choice->tracepoints.count + ((struct probes *)sampler)->counted.count;

	programs->rodata->settings.traces_functions = choice->functions.count > 0;
	if (choice->functions.count)
		loader_choose(sampler->loader, programs->progs.on_uprobe, SCRATCH_PROBE);
	if (choice->usdt.count)
		loader_choose(sampler->loader, programs->progs.on_usdt, SCRATCH_PROBE);
	if (!tracepoint_count)
		return;
	loader_choose(sampler->loader, programs->progs.on_tracepoint, SCRATCH_PROBE);
	bpf_map__set_max_entries(programs->maps.tracepoint_thinnings,
				 choice->functions.count + choice->usdt.count + tracepoint_count);
}

static struct error *attach(struct sampler *sampler)
{
	struct probes *probes = (struct probes *)sampler;
	const struct probe_choice *choice = &probes->choice;

	TRY(attach_in_files(probes, &choice->functions, attach_function));
	TRY(attach_in_files(probes, &choice->usdt, attach_usdt));
	vec_for_each(name, &choice->tracepoints)
		TRY(error_wrap(attach_tracepoint(probes, *name, PROBE_INSTANT), "cannot probe %s",
			       *name));
	vec_for_each(name, &probes->counted)
		TRY(error_wrap(attach_tracepoint(probes, *name, PROBE_COUNT), "cannot sample %s",
			       *name));
	if (choice->markers)
		marker_probes_init(&probes->marked_files, sampler->loader);
	return NULL;
}

static void detach(struct sampler *sampler)
{
	struct probes *probes = (struct probes *)sampler;

	vec_for_each(link, &probes->links)
		bpf_link__destroy(*link);
	vec_free(&probes->links);
	marker_probes_deinit(&probes->marked_files);
}

static void handle(struct sampler *sampler, struct thread *thread, const struct event *event)
{
	struct probe_markers *markers = &((struct probes *)sampler)->markers;

	markers->collector = sampler->collector;
	if (event->kind == EVENT_PROBE)
		probe_markers_hit(markers, thread, (const struct stack_event *)event);
}

static void close_chunk(struct sampler *sampler)
{
	probe_markers_flush(&((struct probes *)sampler)->markers);
}

static void open_chunk(struct sampler *sampler, const struct chunk *sealed __attribute__((unused)))
{
	vec_for_each(probe, &((struct probes *)sampler)->markers.meanings)
		if (probe->is_measure)
			profile_name_series(sampler->collector->chunk->profile, probe->name,
					    UNIT_COUNT);
	/* The first chunk is sealed before the command has mapped its program. */
	if (sampler->collector->chunk_serial > 2)
		marker_probes_release_files(&((struct probes *)sampler)->marked_files);
}

static void take_file(struct sampler *sampler, struct object *object, int path_fd)
{
	marker_probes_offer_file(&((struct probes *)sampler)->marked_files, object, path_fd);
}

static void deinit(struct sampler *sampler)
{
	probe_markers_deinit(&((struct probes *)sampler)->markers);
	string_vec_free(&((struct probes *)sampler)->counted);
}

struct sampler *probe_sampler_create(const struct sampler_options *options)
{
	struct sampler hooks = {
		.load = load,
		.attach = attach,
		.detach = detach,
		.handle = handle,
		.close_chunk = close_chunk,
		.open_chunk = open_chunk,
		.wants_file = options->probes.markers ? marker_probes_are_in : NULL,
		.take_file = take_file,
		.deinit = deinit,
	};
	struct probes *probes = NEW(struct probes, hooks, options->probes);

	probe_markers_init(&probes->markers);
	vec_for_each(name, &options->events)
		if (event_is_tracepoint(*name))
			vec_push(&probes->counted, xstrdup(*name));
	return &probes->sampler;
}
