/* Stacks meet the address space as it was, whatever the workers' pace, on a host that is made up.
 */
#include "support/test.h"

#include "process/memory.h"
#include "process/proc.h"
#include "record/finish.h"
#include "support/describe.h"
#include "support/events.h"
#include "support/folder.h"

enum {
	PID = 4000000,
	CHILD_PID,
};

#define LEFT "go_left;"
#define NO_FILE "0x"
#define LOST "[incomplete stack: mappings were lost]"

static void name_kernel(struct symbolizer *symbolizer, const uint64_t *addresses, size_t count,
			kernel_symbol_visitor *visit, void *context)
{
	struct source_frame frame = { "made_up_kernel_function" };

	(void)symbolizer, (void)addresses;
	for (size_t i = 0; i < count; i++)
		visit(context, i, &(struct kernel_image){ "[kernel.kallsyms]" },
		      &(struct symbol_info){ .frames = &frame, .frame_count = 1 });
}

/* Its clock stands at about one second into the chunk. */
static struct collector *collector_on(const char *proc)
{
	struct collector_options options = events_options();

	options.host.proc = proc;
	options.host.name_kernel_addresses = name_kernel;
	options.host.clock_offset_ns = clock_ns(CLOCK_MONOTONIC) - EVENTS_EPOCH_NS - NS_PER_SECOND;
	options.host.cpu_count = 77;
	return events_collector(options);
}

static struct profile *finish(struct collector *collector)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };

	assert_ok(settings_from_arguments(&settings, SETTINGS_FOR_RECORD, 2,
					  (char *[]){ "record", "true", NULL }));
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer = symbolizer_for(&settings, NULL);

	return finish_chunk(events_seal(collector, 2000 * NS_PER_SECOND), &settings, symbolizer,
			    NULL);
}

static void sample(struct collector *collector, uint32_t pid, int64_t time_ms)
{
	AUTO_FREE struct stack_event *event = events_capture(1, 0);

	events_send_stack(collector, event,
			  (struct event){ time_ms * NS_PER_MS, pid, pid, EVENT_SAMPLE });
}

/* Puts anonymous memory in the place of all code. */
static void cover_code(struct collector *collector, uint32_t pid, int64_t time_ms)
{
	struct mapping_event event = {
		{ EVENTS_EPOCH_NS + time_ms * NS_PER_MS, pid, pid, EVENT_MAPPING },
		{ 4096, UINT64_C(1) << 48, .path = "//anon" },
	};

	collector_handle(collector, &event.header, sizeof(event));
}

static void lose_mappings(struct collector *collector, int64_t time_ms)
{
	struct loss_event loss = { { EVENTS_EPOCH_NS + time_ms * NS_PER_MS, .kind = EVENT_LOSS },
				   .may_lack_mappings = true };

	loss.end_ns = loss.header.time_ns;
	collector_handle(collector, &loss.header, sizeof(loss));
}

static void assert_sample(const struct profile *profile, uint32_t thread, size_t number,
			  const char *part)
{
	/* A track's first row has no stack. */
	const struct sample_vec *samples = &profile->threads.items[thread].samples;

	assert_true(number + 1 < samples->count);
	AUTO_FREE char *stack = describe_stack(profile, samples->items[number + 1].stack);
	bool is_whole = strcmp(part, LEFT) == 0;

	if (!strstr(stack, is_whole ? "go_left" : part) ||
	    (is_whole && strstr(stack, FRAME_INCOMPLETE_PREFIX)) ||
	    (!is_whole && strstr(stack, "go_left")))
		fail_msg("expected %s in %s", part, stack);
}

/* Shows this program's maps as those of PID. With `is_replaced`, they are all anonymous memory. */
static void write_maps(const char *proc, bool is_replaced)
{
	AUTO_FREE char *command = xasprintf(
		"mkdir %s/%d && cd %s/%d && printf 'served\\0--port\\0001\\0' > cmdline && "
		"awk '%s 1' /proc/%d/maps > maps",
		proc, PID, proc, PID, is_replaced ? "{ $5 = 0; $6 = \"\" }" : "", getpid());

	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

TEST(a_stack_that_waits_for_its_files_meets_the_mappings_of_its_own_time)
{
	CLEANUP(collector_destroyp) struct collector *collector = collector_on(PROC_HERE);

	events_start_process(collector, PID, 0, 0);
	sample(collector, PID, 1);
	events_start_process(collector, CHILD_PID, PID, 2 * NS_PER_MS);
	cover_code(collector, PID, 3);
	sample(collector, PID, 4);
	sample(collector, CHILD_PID, 5);
	events_send_task(collector, EVENT_EXIT, CHILD_PID, CHILD_PID, 6 * NS_PER_MS);
	events_send_task(collector, EVENT_GONE, CHILD_PID, CHILD_PID, 7 * NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *profile = finish(collector);

	assert_sample(profile, 0, 0, LEFT);
	assert_sample(profile, 0, 1, NO_FILE);
	assert_sample(profile, 1, 0, LEFT);
}

static struct profile *across_a_loss(const char *proc)
{
	CLEANUP(collector_destroyp) struct collector *collector = collector_on(proc);

	events_start_process(collector, PID, 0, 0);
	sample(collector, PID, 1);
	lose_mappings(collector, 2);
	sample(collector, PID, 3);
	sample(collector, PID, 1000000);
	return finish(collector);
}

TEST(after_a_loss_regions_that_did_not_change_are_trusted)
{
	CLEANUP(folder_remove) char *proc = folder_make();

	write_maps(proc, false);
	CLEANUP(profile_destroyp) struct profile *profile = across_a_loss(proc);

	for (size_t i = 0; i < 3; i++)
		assert_sample(profile, 0, i, LEFT);
}

TEST(after_a_loss_a_replaced_region_is_marked_until_it_has_been_read_again)
{
	CLEANUP(folder_remove) char *proc = folder_make();

	write_maps(proc, true);
	CLEANUP(profile_destroyp) struct profile *profile = across_a_loss(proc);

	assert_sample(profile, 0, 0, LEFT);
	assert_sample(profile, 0, 1, LOST);
	assert_sample(profile, 0, 2, NO_FILE);
}

TEST(after_a_loss_a_process_that_has_gone_stays_in_doubt)
{
	CLEANUP(folder_remove) char *proc = folder_make();
	CLEANUP(profile_destroyp) struct profile *profile = across_a_loss(proc);

	assert_sample(profile, 0, 0, LEFT);
	assert_sample(profile, 0, 1, LOST);
	assert_sample(profile, 0, 2, LOST);
}

TEST(the_host_gives_running_processes_kernel_names_and_facts)
{
	CLEANUP(folder_remove) char *proc = folder_make();
	CLEANUP(collector_destroyp) struct collector *collector = collector_on(proc);
	struct task_event found = { { EVENTS_EPOCH_NS, PID, PID, EVENT_FOUND },
				    .initial_stack_pointer = 1,
				    .name = "served" };
	struct {
		struct stack_event event;
		struct block block;
		uint64_t address;
	} kernel = { { .block_bytes = sizeof(struct block) + 8 },
		     { 0, 8, BLOCK_KERNEL_STACK },
		     16 };

	write_maps(proc, false);
	collector_handle(collector, &found.header, sizeof(found));
	sample(collector, PID, 1);
	events_send_stack(collector, &kernel.event,
			  (struct event){ 2 * NS_PER_MS, PID, PID, EVENT_SAMPLE });
	CLEANUP(profile_destroyp) struct profile *profile = finish(collector);

	assert_sample(profile, 0, 0, LEFT);
	assert_sample(profile, 0, 1, "made_up_kernel_function");
	assert_string_equal(profile_string(profile, profile->processes.items[0].command_line),
			    "served --port 1");
	assert_int_equal(profile->cpu_count, 77);
}

TEST(a_full_queue_thins_samples_and_keeps_their_time)
{
	enum {
		SAMPLES = 3000,
		ROOM = 400
	};
	AUTO_FREE struct stack_event *event = events_capture(1, 0);
	struct collector_options options = events_options();
	struct profile_totals totals = { 0 };

	options.queue_limit_bytes = 2 * ROOM * (sizeof(*event) + event->block_bytes);
	CLEANUP(collector_destroyp) struct collector *collector = events_collector(options);

	events_start_process(collector, PID, 0, 0);
	for (int64_t i = 0; i < SAMPLES; i++)
		events_send_stack(collector, event,
				  (struct event){ i * NS_PER_MS, PID, PID, EVENT_SAMPLE });
	CLEANUP(profile_destroyp) struct profile *profile = finish(collector);

	add_profile_totals(&totals, profile);
	assert_in_range(totals.count, ROOM / 4, ROOM);
	for (size_t i = 0; i < SAMPLES; i++)
		assert_sample(profile, 0, i, LEFT);
}

TEST(a_stack_that_still_waits_when_the_chunk_ends_says_so)
{
	CLEANUP(collector_destroyp) struct collector *collector = collector_on(PROC_HERE);
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){ 0 });

	events_start_process(collector, PID, 0, 0);
	sample(collector, PID, 1);
	CLEANUP(profile_destroyp)
	struct profile *profile = resolve_chunk(
		collector_seal(collector, (struct moment){ 2 * EVENTS_EPOCH_NS }, NS_PER_MS),
		symbolizer, (struct resolve_options){ 0 });

	assert_sample(profile, 0, 0, "[incomplete stack: not unwound in time]");
}

TEST(memory_is_read_once_for_older_samples_and_within_a_bound)
{
	static _Alignas(MEMORY_PAGE_BYTES) uint8_t pages[MEMORY_PAGE_LIMIT + 1][MEMORY_PAGE_BYTES];
	static uint8_t copy[sizeof(pages)];
	CLEANUP(process_memory_deinit) struct process_memory memory = { 0 };
	struct task self = task_here(getpid());

	pages[0][5] = 1;
	process_memory_begin(&memory, self, 1, 10, 20);
	assert_false(process_memory_copy(&memory, (uintptr_t)pages, copy, sizeof(pages)));
	assert_true(process_memory_copy(&memory, (uintptr_t)pages, copy,
					sizeof(pages) - MEMORY_PAGE_BYTES));
	pages[0][5] = 2;
	process_memory_begin(&memory, self, 1, 15, 30);
	assert_int_equal(*process_memory_page(&memory, (uintptr_t)&pages[0][5]).data, 1);
	process_memory_begin(&memory, self, 1, 25, 40);
	assert_int_equal(*process_memory_page(&memory, (uintptr_t)&pages[0][5]).data, 2);
	assert_int_equal(process_memory_page(&memory, 8).size, 0);
}
