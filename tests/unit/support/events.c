#include "events.h"

#include <ucontext.h>

#include "base/clock.h"
#include "process/proc.h"
#include "sampler/samplers.h"

/* Where the C library found the stack when the program began. */
extern void *__libc_stack_end;

struct collector_options events_options(void)
{
	struct collector_options options = { .host = host_here(),
					     .queue_limit_bytes = 1 << 30,
					     .keeps_quiet_threads = true,
					     .memory_counters = true,
					     .cpu_counters = true };

	options.host.tick_ns = 4 * NS_PER_MS;
	return options;
}

struct collector *events_collector(struct collector_options options)
{
	options.samplers = samplers_create(&(struct sampler_options){ .off_cpu = true });
	struct collector *collector = collector_create(&options, (struct moment){ 0 });

	chunk_destroy(events_seal(collector, 0));
	return collector;
}

void events_catch_up(struct collector *collector)
{
	while (!collector_catch_up(collector, NS_PER_SECOND)) {
	}
}

struct chunk *events_seal(struct collector *collector, int64_t time_ns)
{
	int64_t unix_ns = clock_ns(CLOCK_REALTIME) / NS_PER_MS * NS_PER_MS + NS_PER_SECOND;

	events_catch_up(collector);
	return collector_seal(collector, (struct moment){ EVENTS_EPOCH_NS + time_ns, unix_ns },
			      NS_PER_MS);
}

static void send_task(struct collector *collector, struct event header, uint32_t parent_pid)
{
	struct task_event event = { .header = header, .parent_pid = parent_pid, .name = "made-up" };

	event.header.time_ns += EVENTS_EPOCH_NS;
	collector_handle(collector, &event.header, sizeof(event));
}

void events_send_task(struct collector *collector, enum event_kind kind, uint32_t pid, uint32_t tid,
		      int64_t time_ns)
{
	send_task(collector, (struct event){ time_ns, pid, tid, kind }, 0);
}

struct mapping_sender {
	struct collector *collector;
	struct event header;
};

static void send_mapping(void *context, const struct mapping *mapping)
{
	const struct mapping_sender *sender = context;
	struct mapping_event event = { sender->header, *mapping };

	collector_handle(sender->collector, &event.header, sizeof(event));
}

void events_start_process(struct collector *collector, uint32_t pid, uint32_t parent_pid,
			  int64_t time_ns)
{
	/* The mapper is this process, as that is where the files are to be found. */
	struct mapping_sender sender = {
		collector, { EVENTS_EPOCH_NS + time_ns, pid, getpid(), EVENT_MAPPING }
	};

	send_task(collector, (struct event){ time_ns, pid, pid, EVENT_FORK }, parent_pid);
	if (!parent_pid)
		proc_read_maps(task_here(getpid()), send_mapping, &sender);
}

static void take_registers(struct registers *registers, const mcontext_t *context)
{
#ifdef __x86_64__
	static const int order[X86_REGISTER_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX,
						       REG_RSI, REG_RDI, REG_RBP, REG_RSP,
						       REG_R8,	REG_R9,	 REG_R10, REG_R11,
						       REG_R12, REG_R13, REG_R14, REG_R15 };

	for (size_t i = 0; i < X86_REGISTER_COUNT; i++)
		registers->value[i] = context->gregs[order[i]];
	registers->pc = context->gregs[REG_RIP];
#else
	memcpy(registers->value, context->regs, sizeof(context->regs));
	registers->value[ARM64_SP] = context->sp;
	registers->pc = context->pc;
#endif
}

#define FRAME __attribute__((noinline, no_sanitize("address")))

static FRAME struct stack_event *capture_here(void)
{
	static ucontext_t context;
	struct registers registers = { 0 };

	getcontext(&context);
	take_registers(&registers, &context.uc_mcontext);
	const volatile uint64_t *sp = (const uint64_t *)registers.value[host_arch()->stack_pointer];
	size_t words = (const uint64_t *)__libc_stack_end + 2 - sp;
	struct stack_event *event = xcalloc(1, sizeof(*event) + sizeof(struct block) + words * 8);
	struct block *block = (struct block *)(event + 1);

	*block = (struct block){ (uint64_t)sp, words * 8, BLOCK_USER_STACK };
	for (size_t i = 0; i < words; i++)
		((uint64_t *)(block + 1))[i] = sp[i];
	event->registers = registers;
	event->flags = CAPTURE_HAS_USER;
	event->block_bytes = sizeof(*block) + block->size_bytes;
	return event;
}

/* The mark differs between the two functions, so that they are not folded into one. */
#define DEFINE_STEP(name, mark)                                                   \
	static FRAME struct stack_event *name(unsigned int depth, uint64_t path)  \
	{                                                                         \
		struct stack_event *event = events_capture(depth - 1, path >> 1); \
		event->usage.resident_pages = (mark);                             \
		return event;                                                     \
	}
DEFINE_STEP(go_left, 1)
DEFINE_STEP(go_right, 2)

struct stack_event *events_capture(unsigned int depth, uint64_t path)
{
	if (!depth)
		return capture_here();
	return path & 1 ? go_right(depth, path) : go_left(depth, path);
}

void events_send_stack(struct collector *collector, struct stack_event *event, struct event header)
{
	event->header = header;
	event->header.time_ns += EVENTS_EPOCH_NS;
	if (header.kind == EVENT_SAMPLE && !event->sample.weight_ns)
		event->sample.weight_ns = NS_PER_MS;
	collector_handle(collector, &event->header, sizeof(*event) + event->block_bytes);
}
