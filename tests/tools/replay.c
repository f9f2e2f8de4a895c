/*
 * Feeds made-up events to the collector, names the result and saves it, with no kernel involved.
 * Usage: replay OUTPUT CPUS THREADS SAMPLES PROCESSES. The threads share the samples, a millisecond
 * apart on each CPU, and the processes fork, take one sample and exit.
 */
#include "../unit/support/events.h"
#include "base/clock.h"
#include "format/format.h"
#include "resolve/resolve.h"

enum {
	STACK_COUNT = 4096,
	STACK_DEPTH = 20,
	BATCH_SAMPLES = 256,
	FIRST_PID = 1000
};

static void send_samples(struct collector *collector, struct stack_event **stacks, uint32_t cpus,
			 uint32_t threads, uint64_t samples)
{
	for (uint32_t i = 1; i < threads; i++)
		events_send_task(collector, EVENT_FORK, FIRST_PID, FIRST_PID + i, 0);
	for (uint64_t i = 0; i < samples; i++) {
		struct stack_event *stack = stacks[hash_bytes(&i, sizeof(i)) % STACK_COUNT];

		stack->usage.thread_cpu_ns = i / threads * NS_PER_MS;
		events_send_stack(collector, stack,
				  (struct event){ i * NS_PER_MS / cpus, FIRST_PID,
						  FIRST_PID + i % threads, EVENT_SAMPLE,
						  i % cpus });
		if (i % BATCH_SAMPLES == 0)
			events_catch_up(collector);
	}
}

static void send_processes(struct collector *collector, struct stack_event *stack,
			   uint32_t first_pid, uint32_t count, int64_t time_ns)
{
	for (uint32_t pid = first_pid; pid < first_pid + count; pid++, time_ns += NS_PER_MS) {
		events_start_process(collector, pid, FIRST_PID, time_ns);
		events_send_stack(collector, stack,
				  (struct event){ time_ns, pid, pid, EVENT_SAMPLE });
		events_send_task(collector, EVENT_EXIT, pid, pid, time_ns);
		events_send_task(collector, EVENT_GONE, pid, pid, time_ns);
		if (pid % BATCH_SAMPLES == 0)
			events_catch_up(collector);
	}
}

int main(int argc, char **argv)
{
	static struct stack_event *stacks[STACK_COUNT];

	if (argc != 6)
		return error_report(
			error_usage("usage: replay OUTPUT CPUS THREADS SAMPLES PROCESSES"));
	uint32_t cpus = strtoul(argv[2], NULL, 10), threads = strtoul(argv[3], NULL, 10);
	uint32_t samples = strtoul(argv[4], NULL, 10), processes = strtoul(argv[5], NULL, 10);
	int64_t sampled_ns = samples * NS_PER_MS / cpus;
	CLEANUP(collector_destroyp)
	struct collector *collector = events_collector(events_options());
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer =
		symbolizer_create(&(struct symbolizer_options){ .detail = SYMBOL_DETAIL_LINES });

	/* The stacks share their outer frames, as a real program's do. */
	for (uint64_t i = 0; i < STACK_COUNT; i++)
		stacks[i] = events_capture(STACK_DEPTH,
					   i << (STACK_DEPTH - __builtin_ctz(STACK_COUNT)));
	events_start_process(collector, FIRST_PID, 0, 0);
	send_samples(collector, stacks, cpus, threads, samples);
	send_processes(collector, stacks[0], FIRST_PID + threads, processes, sampled_ns);
	CLEANUP(profile_destroyp)
	struct profile *profile =
		resolve_chunk(events_seal(collector, sampled_ns + processes * NS_PER_MS),
			      symbolizer, (struct resolve_options){ 0 });
	struct error *error = output_write(profile, argv[1]);

	return error ? error_report(error) : 0;
}
