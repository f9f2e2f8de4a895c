#include "kernel/loader.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "kernel/filters.h"
#include "kernel/kernel_types.h"

DEFINE_CLEANUP(struct programs *, programs__destroy)

enum {
	RING_BYTES_PER_HZ = 4 << 10, /* on each CPU: a second of typical stacks */
	SMALLEST_RING_BYTES = 4 << 20,
	LARGEST_AUTOMATIC_RING_BYTES = 64 << 20, /* or, with very many CPUs: */
	LARGEST_RING_BYTES_PER_CPU = 1 << 20,
	LARGEST_LIFETIME_RING_BYTES = 16 << 20,
	JUDGED_CGROUP_LIMIT = 8192,
};

/* Of all the stack rings together. */
static uint64_t total_ring_bytes(const struct source_options *options, uint64_t cpu_count,
				 bool off_cpu)
{
	uint64_t automatic = MAX(cpu_count * options->rate_hz * RING_BYTES_PER_HZ,
				 SMALLEST_RING_BYTES * (1 + off_cpu));
	uint64_t limit = MAX(LARGEST_AUTOMATIC_RING_BYTES, cpu_count * LARGEST_RING_BYTES_PER_CPU);

	return power_of_two_from(options->ring_bytes ?: MIN(automatic, limit));
}

static void choose_rings(struct bpf_settings *settings, const struct source_options *options,
			 uint64_t cpu_count)
{
	/* The largest event must fit in the share of the lowest priority. */
	uint64_t smallest = power_of_two_from(2 * SCRATCH_SLOT_BYTES(options->stack_limit_bytes));
	uint64_t total = MAX(total_ring_bytes(options, cpu_count, settings->off_cpu), smallest);

	settings->stack_ring_count = options->ring_count;
	settings->stack_ring_bytes =
		MAX(total / (power_of_two_from(2 * options->ring_count) / 2), smallest);
	settings->lifetime_ring_bytes = MIN(total / 4, LARGEST_LIFETIME_RING_BYTES);
}

static struct error *choose_settings(struct bpf_settings *settings,
				     const struct source_options *options,
				     const struct filters *filters)
{
	struct stat pid_namespace;

	if (stat("/proc/self/ns/pid", &pid_namespace))
		return error_advise(error_errno(errno, "cannot read /proc/self/ns/pid"),
				    "mount this PID namespace's /proc");
	*settings = (struct bpf_settings){
		.pid_namespace_inode = pid_namespace.st_ino,
		.own_pid = getpid(),
		.command_pid = options->command_pid,
		.page_shift = __builtin_ctz(getpagesize()),
		.block_limit_bytes = roundup(options->stack_limit_bytes, 8),
		.glob_count = filters->globs.count,
		.all = options->all,
		.has_pid_filters = filters->pids.count > 0,
		.cgroup_pattern_count = filters->cgroups.count,
		.reads_attributes = options->reads_attributes,
		.kernel_stacks = options->kernel_stacks,
	};
	return NULL;
}

struct bpf_map *loader_stack_ring(const struct programs *programs, uint32_t number)
{
	AUTO_FREE char *name = xasprintf("stack_ring_%u", number);

	return bpf_object__find_map_by_name(programs->obj, name);
}

static void size_maps(struct programs *programs, const struct filters *filters)
{
	const struct bpf_settings *settings = &programs->rodata->settings;

	for (uint32_t i = 0; i < STACK_RING_LIMIT; i++) {
		struct bpf_map *ring = loader_stack_ring(programs, i);

		bpf_map__set_max_entries(ring, settings->stack_ring_bytes);
		bpf_map__set_autocreate(ring, i < settings->stack_ring_count);
	}
	bpf_map__set_max_entries(programs->maps.lifetime_ring, settings->lifetime_ring_bytes);
	bpf_map__set_max_entries(programs->maps.pid_filters, filters->pids.count ?: 1);
	bpf_map__set_max_entries(programs->maps.cgroup_patterns, filters->cgroups.count ?: 1);
	bpf_map__set_max_entries(programs->maps.judged_cgroups,
				 filters->cgroups.count ? JUDGED_CGROUP_LIMIT : 1);
	bpf_map__set_max_entries(programs->maps.globs, filters->globs.count ?: 1);
}

static struct error *put(const struct bpf_map *map, const void *key, const void *value)
{
	if (bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY))
		return error_errno(errno, "cannot fill the BPF map %s", bpf_map__name(map));
	return NULL;
}

/* Exclusions come last, so they replace inclusions of the same pid. */
static struct error *fill_filters(struct programs *programs, const struct filters *filters)
{
	vec_for_each(filter, &filters->pids)
		TRY(put(programs->maps.pid_filters, &filter->pid, &filter->verdict));
	for (uint32_t i = 0; i < filters->cgroups.count; i++)
		TRY(put(programs->maps.cgroup_patterns, &i, &filters->cgroups.items[i]));
	for (uint32_t i = 0; i < filters->globs.count; i++)
		TRY(put(programs->maps.globs, &i, &filters->globs.items[i]));
	return NULL;
}

static struct error *load_error(int cause)
{
	struct error *error = error_errno(cause, "the kernel refused the BPF programs");

	if (cause == ENOMEM)
		return error_advise(error, "lower --buffer-size or --stack-size");
	if (cause == EMFILE)
		return error;
	/* libbpf hides why it could not read the kernel's types, which are known to be there. */
	if (cause == ESRCH)
		return error_advise(error, "too little memory or too few descriptors may be left "
					   "(`ulimit -v`, `ulimit -n`)");
	return error_advise(error,
			    "see `plumbline check`, and set PLUMBLINE_BPF_LOG=1 for details");
}

void loader_choose(struct loader *loader, struct bpf_program *program, enum scratch_context context)
{
	bpf_program__set_autoload(program, true);
	loader->scratch.is_needed[context] = true;
}

static void choose_programs(struct loader *loader, const struct source_options *options)
{
	const struct bpf_settings *settings = &loader->programs->rodata->settings;
	typeof(loader->programs->progs) *all = &loader->programs->progs;
	bool by_cgroup = settings->cgroup_pattern_count;
	struct bpf_program *always[] = {
		all->find_pid_level,
		all->on_cpu_hotplug,
		by_cgroup ? all->on_fork_filtered : all->on_fork,
		by_cgroup ? all->on_cgroup_change_filtered : all->on_cgroup_change,
		by_cgroup || settings->glob_count ? all->on_rename_filtered : all->on_rename,
		all->on_exec,
		all->on_task_exit,
		all->on_task_free,
	};

	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		bpf_program__set_autoload(always[i], true);
	if (has_older_targets(options))
		loader_choose(loader, all->walk_tasks, SCRATCH_WALK);
	for (struct sampler *sampler = options->samplers; sampler; sampler = sampler->next)
		sampler->loader = loader;
	samplers_with(load, sampler, options->samplers)
		sampler->load(sampler);
}

/* libbpf is told of the subset of types as the object opens, and reads it as that loads. */
static struct error *open_programs(const struct loader *loader, struct programs **out)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fileno(loader->types));

	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	*out = programs__open_opts(&options);
	if (!*out)
		return load_error(errno);
	struct bpf_program *program;

	bpf_object__for_each_program(program, (*out)->obj)
		bpf_program__set_autoload(program, false);
	return NULL;
}

struct error *loader_seat_cpus(struct loader *loader)
{
	const struct bpf_settings *settings = &loader->programs->rodata->settings;
	struct cpu_seat *seats = loader->programs->bss->cpu_seats;

	/* Neighbours share a ring. Those that come later are dealt out in the same way. */
	if (!loader->cpus_per_ring)
		loader->cpus_per_ring = howmany(loader->cpus->count, settings->stack_ring_count);
	for (size_t i = 0; i < loader->cpus->count; i++)
		seats[loader->cpus->items[i]].stack_ring =
			i / loader->cpus_per_ring % settings->stack_ring_count;
	return scratch_provide(&loader->scratch, seats, loader->cpus);
}

/* Of those that it does not share with `other`, which may be NULL. */
static uint64_t map_bytes(const struct bpf_object *object, const struct bpf_object *other)
{
	const struct bpf_map *map;
	uint64_t bytes = 0;

	bpf_object__for_each_map(map, object) {
		bool is_per_cpu = bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY;

		if (bpf_map__autocreate(map) &&
		    !(other && bpf_object__find_map_by_name(other, bpf_map__name(map))))
			bytes += (uint64_t)bpf_map__max_entries(map) *
				 (bpf_map__value_size(map) ?: 1) *
				 (is_per_cpu ? libbpf_num_possible_cpus() : 1);
	}
	return bytes;
}

static struct error *load(struct loader *loader, struct programs *programs)
{
	TRY(loader_seat_cpus(loader));
	int failure = bpf_map__reuse_fd(programs->maps.scratch, loader->scratch.banks_fd)
			      ?: programs__load(programs);

	return failure ? load_error(-failure) : scratch_settle(&loader->scratch);
}

struct error *loader_init(struct loader *loader, const struct source_options *options,
			  const struct u32_vec *cpus)
{
	CLEANUP(filters_deinit) struct filters filters = { 0 };

	loader->cpus = cpus;
	TRY(filters_add(&filters, &options->included, VERDICT_INCLUDE));
	TRY(filters_add(&filters, &options->excluded, VERDICT_EXCLUDE));
	int fd = memfd_create("kernel types", MFD_CLOEXEC);

	loader->types = fd < 0 ? NULL : fdopen(fd, "w");
	if (!loader->types)
		return error_errno(errno, "cannot hold the kernel's types in memory");
	TRY(open_programs(loader, &loader->programs));
	struct programs *programs = loader->programs;
	struct bpf_settings *settings = &programs->rodata->settings;

	TRY(kernel_types_subset(bpf_object__btf(programs->obj), loader->types));
	TRY(choose_settings(settings, options, &filters));
	loader->scratch.slot_bytes = SCRATCH_SLOT_BYTES(settings->block_limit_bytes);
	choose_programs(loader, options);
	choose_rings(settings, options, cpus->count);
	size_maps(programs, &filters);
	TRY(load(loader, programs));
	loader->map_bytes = map_bytes(programs->obj, NULL);
	LIBBPF_OPTS(bpf_test_run_opts, run);
	if (bpf_prog_test_run_opts(bpf_program__fd(programs->progs.find_pid_level), &run))
		return load_error(errno);
	return fill_filters(programs, &filters);
}

void loader_deinit(struct loader *loader)
{
	programs__destroy(loader->programs);
	vec_for_each(copy, &loader->late_copies)
		programs__destroy(*copy);
	vec_free(&loader->late_copies);
	fclosep(&loader->types);
	scratch_deinit(&loader->scratch);
}

static struct error *share_maps(struct bpf_object *copy, const struct bpf_object *from)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, copy) {
		const struct bpf_map *original =
			bpf_object__find_map_by_name(from, bpf_map__name(map));

		/* Variables would overlap, and libbpf would later unmap the wrong size. */
		if (original && bpf_map__is_internal(map) &&
		    bpf_map__value_size(map) != bpf_map__value_size(original))
			return error_new("two BPF objects disagree on the size of %s",
					 bpf_map__name(map));
		if (original && !bpf_map__autocreate(original))
			bpf_map__set_autocreate(map, false);
		else if (original && bpf_map__reuse_fd(map, bpf_map__fd(original)))
			return load_error(errno);
	}
	return NULL;
}

struct error *loader_need(struct loader *loader, struct bpf_program **program,
			  enum scratch_context context)
{
	CLEANUP(programs__destroyp) struct programs *copy = NULL;

	if (bpf_program__autoload(*program))
		return NULL;
	TRY(open_programs(loader, &copy));
	TRY(share_maps(copy->obj, loader->programs->obj));
	struct bpf_program *wanted =
		bpf_object__find_program_by_name(copy->obj, bpf_program__name(*program));

	loader_choose(loader, wanted, context);
	TRY(load(loader, copy));
	vec_push(&loader->late_copies, TAKE(copy));
	*program = wanted;
	return NULL;
}

static const struct bpf_program *find_loaded(const struct programs *programs, const char *name)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(programs->obj, name);

	return bpf_program__autoload(program) ? program : NULL;
}

const struct bpf_program *loader_find_loaded(const struct loader *loader, const char *name)
{
	const struct bpf_program *program = find_loaded(loader->programs, name);

	vec_for_each(copy, &loader->late_copies)
		program = program ?: find_loaded(*copy, name);
	return program;
}

/* Maps of variables are named after their object, so it takes the core's name. */
struct error *loader_open_other(const struct loader *loader, struct bytes elf,
				struct bpf_object **out)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fileno(loader->types));

	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path,
		    .object_name = bpf_object__name(loader->programs->obj));
	*out = bpf_object__open_mem(elf.data, elf.size, &options);
	return *out ? NULL : load_error(errno);
}

struct error *loader_load_other(struct loader *loader, struct bpf_object *object,
				const struct bpf_object *sibling)
{
	TRY(share_maps(object, sibling ?: loader->programs->obj));
	if (bpf_object__load(object))
		return load_error(errno);
	loader->map_bytes += map_bytes(object, sibling ?: loader->programs->obj);
	return NULL;
}

struct error *loader_attach(struct bpf_program *program, struct bpf_link **link)
{
	if (*link || !bpf_program__autoload(program))
		return NULL;
	*link = bpf_program__attach(program);
	if (*link)
		return NULL;
	return error_errno(errno, "cannot attach to %s", bpf_program__section_name(program));
}
