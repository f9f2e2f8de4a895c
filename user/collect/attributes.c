#include "collect/attributes.h"

#include "base/units.h"
#include "collect/tracks.h"
#include "kernel/runtime_programs.h"
#include "kernel/source.h"
#include "process/attribute_sources.h"
#include "process/proc.h"

/*
 * Nothing tells us when a process publishes its context, and finding that means reading all its
 * mappings. So we look only at processes that run, and ever more rarely as they grow old.
 */
#define FIRST_LOOK_NS (200 * NS_PER_MS)
#define AGE_FACTOR 3
#define LONGEST_SEARCH_GAP_NS (10 * NS_PER_MINUTE)
/* A look at one that has been found costs one read. So may one for a key that we do not know. */
#define LONGEST_CHECK_GAP_NS (10 * NS_PER_SECOND)
#define FIRST_HURRY_GAP_NS (5 * NS_PER_MS)

/* An image whose threads may have attributes. */
struct publisher {
	const struct image *image;
	struct attribute_sources sources;
};

void attributes_init(struct collector *collector)
{
	collector->publishers = TABLE_INIT(const struct image *, struct publisher);
}

static void tell_kernel(const struct collector *collector, const struct image *image,
			const struct attribute_sources *sources)
{
	struct source *const *source = collector->options.kernel;

	if (source && *source)
		runtime_programs_set_attributes(source_runtime_programs(*source),
						&image->runtimes.key, sources);
}

static bool has_musl(const struct collector *collector, const struct address_space *regions)
{
	vec_for_each(region, regions)
		if (region->object &&
		    is_musl_loader(collector->modules.modules.items[region->module].path))
			return true;
	return false;
}

void attributes_map(struct collector *collector, const struct image *image,
		    const struct space *space)
{
	bool is_musl = has_musl(collector, &space->regions);
	struct attribute_sources sources = { 0 };

	vec_for_each(region, &space->regions)
		if (region->object)
			attribute_sources_add(
				&sources,
				&collector->modules.modules.items[region->module].attributes,
				region->bias, is_musl);
	if (!sources.items[0].form)
		return;
	struct publisher *publisher = table_add(&collector->publishers, &image, NULL);

	if (memcmp(&publisher->sources, &sources, sizeof(sources)) == 0)
		return;
	publisher->sources = sources;
	tell_kernel(collector, image, &sources);
}

void attributes_inherit(struct collector *collector, const struct image *image,
			const struct image *parent)
{
	if (table_find(&collector->publishers, &parent))
		attributes_map(collector, image, parent->space);
}

void attributes_end(struct collector *collector, const struct image *image)
{
	uint32_t row = table_index(&collector->publishers, &image);

	if (row == NO_INDEX)
		return;
	tell_kernel(collector, image, NULL);
	table_remove(&collector->publishers, row);
}

static int64_t gap_after_look(const struct process *process, int64_t time_ns)
{
	return MIN(MAX(AGE_FACTOR * (time_ns - process->looks.born_ns), FIRST_LOOK_NS),
		   process->context.runtime_address ? LONGEST_CHECK_GAP_NS : LONGEST_SEARCH_GAP_NS);
}

void attributes_begin(struct process *process, const struct task_event *event)
{
	int64_t time_ns = (int64_t)event->header.time_ns;

	free(TAKE(process->service));
	process_context_deinit(&process->context);
	process->looks = (struct context_looks){
		.born_ns = event->header.kind == EVENT_EXEC ? time_ns
							    : (int64_t)event->process_start_ns,
		.hurry_gap_ns = FIRST_HURRY_GAP_NS,
	};
	process->looks.last_ns = time_ns;
}

void attributes_pass_on_service(struct process *process, const struct process *parent)
{
	const char *service = parent->context.service ?: parent->service;

	free(process->service);
	process->service = service ? xstrdup(service) : NULL;
}

struct look {
	struct job job;
	struct image *image;
	struct task task;
	struct process_context context;
	bool has_changed;
};

static void ignore_mapping(void *context, const struct mapping *mapping)
{
	(void)context, (void)mapping;
}

static void read_context(struct job *job, void *tool)
{
	struct look *look = (struct look *)job;

	(void)tool;
	if (!look->context.runtime_address)
		look->context.runtime_address = proc_read_maps(look->task, ignore_mapping, NULL);
	look->has_changed = process_context_read(&look->context, look->task);
}

static void take_context(struct job *job, void *collector)
{
	struct look *look = (struct look *)job;
	struct process *process = look->image->process;

	(void)collector;
	if (!process)
		return;
	process->looks.is_underway = false;
	process->context.runtime_address = look->context.runtime_address;
	if (look->has_changed)
		process_context_move(&process->context, &look->context);
}

static void look_deinit(struct job *job, void *collector)
{
	struct look *look = (struct look *)job;

	process_context_deinit(&look->context);
	image_unref(collector, look->image);
}

static void look_if_due(struct collector *collector, struct thread *thread, int64_t time_ns)
{
	struct process *process = thread->process;
	struct context_looks *looks = &process->looks;
	int64_t gap_ns = gap_after_look(process, looks->last_ns);

	if (looks->is_hurried)
		gap_ns = MIN(gap_ns, looks->hurry_gap_ns);
	if (time_ns - looks->last_ns < gap_ns || looks->is_underway || collector->has_stopped)
		return;
	if (looks->is_hurried)
		looks->hurry_gap_ns = MIN(2 * looks->hurry_gap_ns, LONGEST_CHECK_GAP_NS);
	looks->is_hurried = false;
	looks->is_underway = true;
	looks->last_ns = MAX(time_ns, host_now_ns(&collector->options.host));
	workers_submit(collector->file_workers,
		       &NEW(struct look, { read_context, take_context, look_deinit },
			    image_ref(process->image), image_task(collector, thread->tid),
			    { process->context.runtime_address, process->context.published_ns })
				->job);
}

/* Whether a thread context shows that there is more to know of its process's. */
static bool needs_context(const struct process *process, struct bytes entries)
{
	for (struct published_pair pair = { { entries } }; published_next(&pair);)
		if ((pair.kind == PAIR_IDS && !process->context.published_ns) ||
		    (pair.kind == PAIR_NUMBERED && pair.key_number >= process->context.keys.count))
			return true;
	return false;
}

void attributes_note(struct collector *collector, struct thread *thread, const struct event *header)
{
	const struct stack_event *event = own_user_stack(header);
	struct process *process = thread->process;

	/* These belong to the wait that has begun. */
	if (header->kind == EVENT_WAKEUP || header->kind == EVENT_WAIT_END)
		return;
	thread->attributes = NO_ATTRIBUTES;
	if (!event)
		return;
	for (const struct block *block = NULL; (block = next_stack_block(event, block));) {
		struct bytes entries = { (const uint8_t *)(block + 1), block->size_bytes };
		bool is_new;

		if (block->kind != BLOCK_ATTRIBUTES)
			continue;
		uint32_t row = track_of(collector, thread)->process;

		thread->attributes = published_add(&collector->chunk->published, row, entries,
						   block->runtime_address, &is_new);
		process->looks.is_hurried |= is_new && needs_context(process, entries);
	}
	look_if_due(collector, thread, (int64_t)event->header.time_ns);
}

uint32_t attributes_carry(struct collector *collector, struct thread *thread,
			  const struct chunk *sealed, uint32_t number)
{
	if (number < PUBLISHED_FIRST)
		return number;
	const struct published_copy *copy = published_copy(&sealed->published, number);

	return published_add(&collector->chunk->published, track_of(collector, thread)->process,
			     published_entries(&sealed->published, copy), copy->key.is_partial,
			     NULL);
}
