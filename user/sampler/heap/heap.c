#include "sampler/heap/heap.h"

#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/units.h"
#include "collect/attributes.h"
#include "collect/stacks.h"
#include "collect/tracks.h"
#include "kernel/loader.h"
#include "profile/heap.h"
#include "sampler/heap/coverage.h"
#include "sampler/heap/libraries.h"
#include "sampler/heap/live_blocks.h"

/* The table of live blocks has room for this much heap, within the two limits. */
#define FOLLOWED_HEAP_BYTES (32 * GIB)

enum {
	FEWEST_LIVE_BLOCKS = 1 << 16,
	MOST_LIVE_BLOCKS = 1 << 20,
};

struct heap_sampler {
	struct sampler sampler;
	struct heap_choice choice;
	struct coverage coverage;
	struct live_blocks live;
	struct string_vec foreseen; /* paths */
	uint64_t last_id;
	struct heap_counts counted; /* the kernel's totals as the open chunk began */
	uint64_t untracked_blocks;  /* in the open chunk */
	bool is_in_chunk;	    /* some process has been covered during it */
	bool has_started, has_warned;
};

/* A thread's sampled call, until it returns. */
struct heap_thread {
	struct allocation allocation; /* of no weight if there is none */
	uint32_t stack, attributes;
};

static struct heap_sampler *heap_of(struct sampler *sampler)
{
	return (struct heap_sampler *)sampler;
}

static void load(struct sampler *sampler)
{
	struct heap_sampler *heap = heap_of(sampler);
	struct programs *programs = sampler->loader->programs;
	uint64_t block_count = FOLLOWED_HEAP_BYTES / heap->choice.interval_bytes;

	programs->rodata->settings.heap_interval_bytes = heap->choice.interval_bytes;
	programs->rodata->settings.has_urgent_forks = heap->choice.is_on;
	bpf_map__set_max_entries(programs->maps.heap_blocks,
				 MIN(MAX(block_count, FEWEST_LIVE_BLOCKS), MOST_LIVE_BLOCKS));
	heap->coverage.method = link_method_choose(programs->progs.on_allocator,
						   programs->progs.on_allocator_session);
	loader_choose(sampler->loader, programs->progs.on_allocator, SCRATCH_PROBE);
	if (heap->coverage.method.has_sessions)
		loader_choose(sampler->loader, programs->progs.on_allocator_session, SCRATCH_PROBE);
}

/* For workers, which may outlast the program's object. -1 if it is not loaded. */
static int copy_fd(const struct bpf_program *program)
{
	return fcntl(bpf_program__fd(program), F_DUPFD_CLOEXEC, 0);
}

static struct error *attach(struct sampler *sampler)
{
	struct heap_sampler *heap = heap_of(sampler);
	struct programs *programs = sampler->loader->programs;

	heap->coverage.collector = sampler->collector;
	heap->coverage.covers_all = heap->choice.is_on;
	heap->coverage.method.program_fd = copy_fd(programs->progs.on_allocator);
	heap->coverage.method.session_fd = copy_fd(programs->progs.on_allocator_session);
	heap->live.map_fd = bpf_map__fd(programs->maps.heap_blocks);
	return NULL;
}

static void check_processes(struct sampler *sampler)
{
	table_for_each(struct live_entry, entry, &sampler->collector->processes)
		coverage_check(&heap_of(sampler)->coverage, entry->task);
}

static struct error *start(struct sampler *sampler, uint32_t rate_hz)
{
	struct heap_sampler *heap = heap_of(sampler);

	(void)rate_hz;
	if (heap->has_started)
		return NULL;
	heap->has_started = true;
	check_processes(sampler);
	return TAKE(heap->coverage.refusal);
}

static void detach(struct sampler *sampler)
{
	coverage_choose(&heap_of(sampler)->coverage, 0);
	live_blocks_deinit(&heap_of(sampler)->live);
}

static void note_free(struct heap_sampler *heap, uint64_t id, const struct event *header)
{
	struct collector *collector = heap->sampler.collector;

	if (id)
		profile_note_block(
			collector->chunk->profile,
			(struct heap_block){ id, chunk_time(collector, (int64_t)header->time_ns) });
}

static uint64_t add_block(struct heap_sampler *heap, struct thread *thread, int64_t time_ns)
{
	struct collector *collector = heap->sampler.collector;
	struct heap_thread *call = sampler_thread_state(&heap->sampler, thread);
	struct profile *profile = collector->chunk->profile;
	struct heap_block block = { ++heap->last_id, NEVER_FREED, call->allocation.size_bytes,
				    call->allocation.weight_bytes };
	struct heap_series series;

	if (!block.weight_bytes || !profile_add_heap_series(profile, &series))
		return 0;
	profile_note_block(profile, block);
	thread->attributes = call->attributes;
	track_add_count(collector, thread, series.allocations, time_ns, call->stack,
			heap_block_count(&block));
	track_add_count(collector, thread, series.allocated, time_ns, call->stack,
			block.weight_bytes);
	track_add_count(collector, thread, series.blocks, time_ns, call->stack, block.id);
	collector->chunk->timeline_bytes += SETTLED_BLOCK_BYTES;
	thread->process->has_worked = true;
	call->allocation.weight_bytes = 0;
	return heap->last_id;
}

static void handle_block(struct heap_sampler *heap, struct thread *thread,
			 const struct block_event *event)
{
	struct heap_key key = { event->owner, event->address };
	uint32_t pid = event->header.pid;

	/* Its probes are on their way out. */
	if (!coverage_has(&heap->coverage, pid)) {
		bpf_map_delete_elem(heap->live.map_fd, &key);
		return;
	}
	uint64_t id =
		event->former_address
			? live_blocks_remove(&heap->live, pid,
					     (struct heap_key){ key.owner, event->former_address })
			: add_block(heap, thread, (int64_t)event->header.time_ns);

	/* One that the table has no room for counts as freed at once, and so is never a leak. */
	heap->untracked_blocks += !event->former_address && !event->address;
	note_free(heap, id && key.address ? live_blocks_add(&heap->live, pid, key, id) : id,
		  &event->header);
}

static void handle(struct sampler *sampler, struct thread *thread, const struct event *event)
{
	struct heap_sampler *heap = heap_of(sampler);

	if (event->kind == EVENT_BLOCK) {
		handle_block(heap, thread, (const struct block_event *)event);
	} else if (event->kind == EVENT_ALLOCATION) {
		const struct stack_event *stack = (const struct stack_event *)event;

		*(struct heap_thread *)sampler_thread_state(sampler, thread) = (struct heap_thread){
			stack->allocation, stacks_add(sampler->collector, thread->process, stack),
			thread->attributes
		};
	} else if (event->kind == EVENT_FORK && event->pid == event->tid) {
		const struct process *parent =
			find_process(sampler->collector, thread->process->parent_pid);

		if (parent)
			coverage_probe(&heap->coverage, event->pid, parent,
				       (int64_t)event->time_ns);
	}
}

/* Probes belong to the main thread, so they outlast an exec unless another thread takes its place.
 */
static void flush(struct sampler *sampler, struct thread *thread, int64_t end_ns)
{
	struct heap_sampler *heap = heap_of(sampler);
	const struct process *process = thread->process;
	bool is_last = !process->threads->next;

	if (end_ns != NO_TIME || (process->running_thread_count && !process->ended_by_exec))
		return;
	if (process->ended_by_exec != is_last)
		coverage_drop(&heap->coverage, process->pid);
	if (!is_last)
		return;
	live_blocks_drop(&heap->live, process->pid);
	if (!process->ended_by_exec)
		coverage_check(&heap->coverage, process);
}

static struct heap_counts read_counts(const struct sampler *sampler)
{
	size_t cpu_count = libbpf_num_possible_cpus();
	AUTO_FREE struct heap_counts *parts = xcalloc(cpu_count, sizeof(*parts));
	struct heap_counts sum = { 0 };

	bpf_map_lookup_elem(bpf_map__fd(sampler->loader->programs->maps.heap_counts),
			    &(uint32_t){ 0 }, parts);
	for (const struct heap_counts *part = parts; part < parts + cpu_count; part++) {
		sum.calls += part->calls;
		sum.thinned_blocks += part->thinned_blocks;
		sum.lost_bytes += part->lost_bytes;
		sum.lost_frees += part->lost_frees;
	}
	return sum;
}

static void add_figure(struct profile *profile, const char *label, uint64_t number)
{
	if (number)
		profile_add_number_fact(profile, QUALITY_SECTION, label, "integer", (double)number);
}

static void add_facts(const struct heap_sampler *heap, struct profile *profile,
		      struct heap_counts counts)
{
	const struct coverage_figures *figures = &heap->coverage.figures;

	add_figure(profile, QUALITY_HEAP_CALLS, counts.calls - heap->counted.calls);
	add_figure(profile, QUALITY_HEAP_THINNED,
		   counts.thinned_blocks - heap->counted.thinned_blocks);
	add_figure(profile, QUALITY_HEAP_LOST, counts.lost_bytes - heap->counted.lost_bytes);
	add_figure(profile, QUALITY_HEAP_UNTRACKED, heap->untracked_blocks);
	add_figure(profile, QUALITY_HEAP_MISSED, figures->missed_processes);
	add_figure(profile, QUALITY_HEAP_LATE, figures->late_processes);
	if (figures->late_processes)
		profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_HEAP_LATE_TIME,
					"duration", (double)figures->late_ns / NS_PER_MS);
}

static void close_chunk(struct sampler *sampler)
{
	struct heap_sampler *heap = heap_of(sampler);
	struct collector *collector = sampler->collector;
	struct profile *profile = collector->chunk->profile;

	if (!heap->has_started || !(heap->is_in_chunk || heap->choice.is_on))
		return;
	struct heap_counts counts = read_counts(sampler);

	profile_add_heap_series(profile, &(struct heap_series){ 0 });
	if (counts.lost_frees != heap->counted.lost_frees)
		live_blocks_reconcile(&heap->live, profile,
				      chunk_time(collector, collector->end_ns));
	add_facts(heap, profile, counts);
	heap->counted = counts;
	heap->untracked_blocks = 0;
	heap->coverage.figures = (struct coverage_figures){ 0 };
	heap->is_in_chunk = heap->coverage.only_pid;
	if (heap->coverage.refusal && !heap->has_warned) {
		heap->has_warned = true;
		error_warn(TAKE(heap->coverage.refusal));
	}
}

static void open_chunk(struct sampler *sampler, const struct chunk *sealed)
{
	struct collector *collector = sampler->collector;

	table_for_each(struct live_entry, entry, &collector->threads) {
		struct heap_thread *call = sampler_thread_state(sampler, entry->task);

		if (!call->allocation.weight_bytes)
			continue;
		call->stack = chunk_copy_stack(collector->chunk, NO_INDEX, sealed, call->stack);
		call->attributes =
			attributes_carry(collector, entry->task, sealed, call->attributes);
	}
	coverage_release_files(&heap_of(sampler)->coverage);
}

static void foresee_libraries(struct heap_sampler *heap, const struct object *program,
			      uint32_t command_pid)
{
	CLEANUP(string_vec_free) struct string_vec paths = { 0 };

	libraries_foresee(program, heap->choice.environment, &paths);
	vec_for_each(path, &paths) {
		AUTO_CLOSE int fd = -1;
		CLEANUP(object_unrefp) struct object *object = NULL;

		if (string_vec_contains(&heap->foreseen, *path))
			continue;
		vec_push(&heap->foreseen, xstrdup(*path));
		CLEANUP(error_destroyp)
		struct error *absent = host_open_program(*path, &fd, &object);

		if (!absent && allocator_is_in(object))
			coverage_add_file(&heap->coverage, object, fd, command_pid);
	}
}

static void foresee_program(struct sampler *sampler, struct object *object, int fd)
{
	uint32_t command_pid = sampler->loader->programs->rodata->settings.command_pid;

	if (allocator_is_in(object))
		coverage_add_file(&heap_of(sampler)->coverage, object, fd, command_pid);
	foresee_libraries(heap_of(sampler), object, command_pid);
}

static void take_file(struct sampler *sampler, struct object *object, int path_fd)
{
	if (sampler->loader && allocator_is_in(object))
		coverage_add_file(&heap_of(sampler)->coverage, object, path_fd, 0);
}

static void map_file(struct sampler *sampler, const struct process *process,
		     const struct object *object, int64_t time_ns)
{
	coverage_map(&heap_of(sampler)->coverage, process->pid, object, time_ns);
}

static void focus(struct sampler *sampler, uint32_t pid)
{
	struct heap_sampler *heap = heap_of(sampler);

	if (heap->choice.is_on || pid == heap->coverage.only_pid)
		return;
	live_blocks_drop(&heap->live, heap->coverage.only_pid);
	coverage_choose(&heap->coverage, pid);
	heap->is_in_chunk |= pid != 0;
}

static void deinit(struct sampler *sampler)
{
	struct heap_sampler *heap = heap_of(sampler);

	coverage_deinit(&heap->coverage);
	live_blocks_deinit(&heap->live);
	string_vec_free(&heap->foreseen);
}

struct sampler *heap_sampler_create(const struct sampler_options *options)
{
	struct sampler hooks = {
		.load = load,
		.attach = attach,
		.start = start,
		.stop = check_processes,
		.detach = detach,
		.handle = handle,
		.flush = flush,
		.close_chunk = close_chunk,
		.open_chunk = open_chunk,
		.wants_file = allocator_is_in,
		.take_file = take_file,
		.foresee_program = foresee_program,
		.map_file = map_file,
		.focus = focus,
		.deinit = deinit,
		.wants_mappings_at_once = options->heap.is_on,
		.thread_bytes = sizeof(struct heap_thread),
	};

	if (!options->heap.is_on && !options->heap.stands_by)
		return NULL;
	/* Ids go on rising from one run to the next, as a store may hold both. */
	struct heap_sampler *heap = NEW(struct heap_sampler, hooks, options->heap,
					.last_id = clock_ns(CLOCK_REALTIME) / NS_PER_US);

	coverage_init(&heap->coverage);
	live_blocks_init(&heap->live);
	return &heap->sampler;
}
