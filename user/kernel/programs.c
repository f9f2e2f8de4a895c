#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "kernel/filters.h"
#include "kernel/kernel_types.h"

enum {
	RING_BYTES_PER_HZ = 4 << 10, /* on each CPU: a second of typical stacks */
	SMALLEST_RING_BYTES = 4 << 20,
	LARGEST_AUTOMATIC_RING_BYTES = 64 << 20,
	STASH_BYTES_PER_CPU = 512 << 10,
	SMALLEST_STASH_BYTES = 4 << 20,
	LARGEST_STASH_BYTES = 32 << 20,
};

static uint64_t power_of_two_from(uint64_t value)
{
	return 1ULL << (64 - __builtin_clzll(value - 1));
}

static uint64_t ring_bytes(const struct source_options *options, uint64_t cpu_count)
{
	uint64_t automatic = MAX(cpu_count * options->rate_hz * RING_BYTES_PER_HZ,
				 SMALLEST_RING_BYTES * (1 + options->off_cpu));
	uint64_t wanted = options->ring_bytes ?: MIN(automatic, LARGEST_AUTOMATIC_RING_BYTES);

	/* The largest event must fit in the share of the lowest priority. */
	return power_of_two_from(MAX(wanted, 2 * SCRATCH_SLOT_BYTES(options->stack_limit_bytes)));
}

static struct error *choose_settings(struct bpf_settings *settings,
				     const struct source_options *options,
				     const struct filters *filters)
{
	int cpu_count = libbpf_num_possible_cpus();
	struct stat pid_namespace;

	if (cpu_count < 0)
		return error_advise(error_errno(-cpu_count, "cannot count the CPUs"), "mount /sys");
	if (stat("/proc/self/ns/pid", &pid_namespace))
		return error_advise(error_errno(errno, "cannot read /proc/self/ns/pid"),
				    "mount this PID namespace's /proc");
	uint64_t stash_bytes = MAX((uint64_t)cpu_count * STASH_BYTES_PER_CPU, SMALLEST_STASH_BYTES);

	*settings = (struct bpf_settings){
		.pid_namespace_inode = pid_namespace.st_ino,
		.ring_bytes = ring_bytes(options, cpu_count),
		.own_pid = getpid(),
		.command_pid = options->command_pid,
		.cpu_count = cpu_count,
		.page_shift = __builtin_ctz(getpagesize()),
		.block_limit_bytes = roundup(options->stack_limit_bytes, 8),
		.stash_bytes = options->off_cpu
				       ? power_of_two_from(MIN(stash_bytes, LARGEST_STASH_BYTES))
				       : 8,
		.glob_count = filters->globs.count,
		.all = options->all,
		.has_pid_filters = filters->pids.count > 0,
		.has_cgroup_filters = filters->cgroups.count > 0,
		.kernel_stacks = options->kernel_stacks,
		.off_cpu = options->off_cpu,
		.python = options->python,
		.traces_functions = options->probes.functions.count > 0,
	};
	return NULL;
}

static uint32_t probe_slot_count(const struct bpf_settings *settings)
{
	return settings->cpu_count + 1;
}

static void size_scratch(struct bpf_map *scratch, const struct bpf_settings *settings,
			 uint32_t slot_count)
{
	bpf_map__set_max_entries(scratch, slot_count);
	bpf_map__set_value_size(scratch, SCRATCH_SLOT_BYTES(settings->block_limit_bytes));
}

static void lay_out_scratch(struct programs *programs, const struct source_options *options)
{
	struct bpf_settings *settings = &programs->rodata->settings;
	const struct probe_choice *probes = &options->probes;
	uint32_t count = settings->cpu_count * (1 + settings->off_cpu);

	if (has_older_targets(options))
		settings->walk_slot = count++;
	if (probes->functions.count || probes->usdt.count || probes->tracepoints.count) {
		settings->first_probe_slot = count;
		count += probe_slot_count(settings);
	}
	size_scratch(programs->maps.scratch, settings, count);
}

static void size_maps(struct programs *programs, const struct filters *filters)
{
	const struct bpf_settings *settings = &programs->rodata->settings;

	bpf_map__set_max_entries(programs->maps.ring, settings->ring_bytes);
	bpf_map__set_value_size(programs->maps.stash, settings->stash_bytes + STASH_LIMIT_BYTES);
	bpf_map__set_max_entries(programs->maps.pid_filters, filters->pids.count ?: 1);
	bpf_map__set_max_entries(programs->maps.cgroup_filters, filters->cgroups.count ?: 1);
	bpf_map__set_max_entries(programs->maps.globs, filters->globs.count ?: 1);
}

static struct error *put(const struct bpf_map *map, const void *key, const void *value)
{
	if (bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY))
		return error_errno(errno, "cannot fill the BPF map %s", bpf_map__name(map));
	return NULL;
}

/* Exclusions come last in each list, so they replace inclusions of the same key. */
static struct error *fill_filters(struct programs *programs, const struct filters *filters)
{
	vec_for_each(filter, &filters->pids)
		TRY(put(programs->maps.pid_filters, &filter->pid, &filter->verdict));
	vec_for_each(filter, &filters->cgroups)
		TRY(put(programs->maps.cgroup_filters, &filter->key, &filter->verdict));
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
	/* libbpf hides why it could not read the kernel's types, which preflight_check() has seen.
	 */
	if (cause == ESRCH)
		return error_advise(error, "too little memory or too few descriptors may be left "
					   "(`ulimit -v`, `ulimit -n`)");
	return error_advise(error,
			    "see `plumbline check`, and set PLUMBLINE_BPF_LOG=1 for details");
}

static void choose_one(struct bpf_program *plain, struct bpf_program *filtered, bool filters)
{
	bpf_program__set_autoload(plain, !filters);
	bpf_program__set_autoload(filtered, filters);
}

static void choose_programs(struct programs *programs, const struct source_options *options)
{
	const struct bpf_settings *settings = &programs->rodata->settings;
	typeof(programs->progs) *all = &programs->progs;

	choose_one(all->on_fork, all->on_fork_filtered, settings->has_cgroup_filters);
	choose_one(all->on_cgroup_change, all->on_cgroup_change_filtered,
		   settings->has_cgroup_filters);
	choose_one(all->on_rename, all->on_rename_filtered,
		   settings->has_cgroup_filters || settings->glob_count);
	bpf_program__set_autoload(all->on_switch, options->off_cpu);
	bpf_program__set_autoload(all->on_waking, options->off_cpu);
	bpf_program__set_autoload(all->python_sample, false);
	bpf_program__set_autoload(all->python_switch, false);
	bpf_program__set_autoload(all->python_waking, false);
	bpf_program__set_autoload(all->walk_tasks, has_older_targets(options));
	bpf_program__set_autoload(all->on_uprobe, options->probes.functions.count);
	bpf_program__set_autoload(all->on_usdt, options->probes.usdt.count);
	bpf_program__set_autoload(all->on_tracepoint, options->probes.tracepoints.count);
}

/* The object must be open to tell which types it uses, and is told of their subset as it opens. */
static struct error *open_programs(int *types_fd, struct programs **out)
{
	struct programs *first = programs__open();

	if (!first)
		return load_error(errno);
	struct error *error = kernel_types_subset(bpf_object__btf(first->obj), types_fd);

	programs__destroy(first);
	TRY(error);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", *types_fd);

	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	*out = programs__open_opts(&options);
	return *out ? NULL : load_error(errno);
}

struct error *programs_load(const struct source_options *options, struct programs **out)
{
	CLEANUP(filters_deinit) struct filters filters = { 0 };
	AUTO_CLOSE int types_fd = -1;

	TRY(filters_add(&filters, &options->included, VERDICT_INCLUDE));
	TRY(filters_add(&filters, &options->excluded, VERDICT_EXCLUDE));
	if (!getenv("PLUMBLINE_BPF_LOG"))
		libbpf_set_print(NULL);
	TRY(open_programs(&types_fd, out));
	struct programs *programs = *out;

	TRY(choose_settings(&programs->rodata->settings, options, &filters));
	size_maps(programs, &filters);
	lay_out_scratch(programs, options);
	choose_programs(programs, options);
	if (programs__load(programs))
		return load_error(errno);
	LIBBPF_OPTS(bpf_test_run_opts, run);
	if (bpf_prog_test_run_opts(bpf_program__fd(programs->progs.find_pid_level), &run))
		return load_error(errno);
	return fill_filters(programs, &filters);
}

/* The slots that a late program needs in a scratch map of its own; 0 if it uses the first one. */
static uint32_t own_slot_count(const struct programs *programs, const struct bpf_program *program)
{
	const struct bpf_settings *settings = &programs->rodata->settings;

	if (program == programs->progs.on_uprobe && !settings->first_probe_slot)
		return probe_slot_count(settings);
	return program == programs->progs.walk_tasks;
}

static struct error *share_maps(struct programs *copy, const struct programs *programs,
				uint32_t own_slots)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, copy->obj) {
		int fd = bpf_object__find_map_fd_by_name(programs->obj, bpf_map__name(map));

		if (map == copy->maps.scratch && own_slots)
			size_scratch(map, &programs->rodata->settings, own_slots);
		else if (bpf_map__reuse_fd(map, fd))
			return load_error(errno);
	}
	return NULL;
}

struct error *programs_need_all(const struct programs *programs, struct bpf_program **wanted,
				size_t count, struct programs **owner)
{
	AUTO_CLOSE int types_fd = -1;
	struct bpf_program *each;

	programs__destroy(TAKE(*owner));
	TRY(open_programs(&types_fd, owner));
	TRY(share_maps(*owner, programs, own_slot_count(programs, *wanted)));
	bpf_object__for_each_program(each, (*owner)->obj)
		bpf_program__set_autoload(each, false);
	for (size_t i = 0; i < count; i++) {
		wanted[i] = bpf_object__find_program_by_name((*owner)->obj,
							     bpf_program__name(wanted[i]));
		bpf_program__set_autoload(wanted[i], true);
	}
	return programs__load(*owner) ? load_error(errno) : NULL;
}

struct error *programs_need(const struct programs *programs, struct bpf_program **program,
			    struct programs **owner)
{
	struct bpf_program *wanted = *program;

	if (!bpf_program__autoload(wanted))
		TRY(programs_need_all(programs, &wanted, 1, owner));
	*program = wanted;
	return NULL;
}

struct error *programs_attach(struct bpf_program *program, struct bpf_link **link)
{
	if (!bpf_program__autoload(program))
		return NULL;
	*link = bpf_program__attach(program);
	if (*link)
		return NULL;
	return error_errno(errno, "cannot attach to %s", bpf_program__section_name(program));
}

uint64_t programs_memory_bytes(const struct programs *programs)
{
	const struct bpf_map *map;
	uint64_t bytes = 0;

	bpf_object__for_each_map(map, programs->obj)
		bytes += (uint64_t)bpf_map__max_entries(map) * (bpf_map__value_size(map) ?: 1);
	return bytes;
}
