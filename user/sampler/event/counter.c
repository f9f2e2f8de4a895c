#include "sampler/event/counter.h"

#include <bpf/libbpf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "kernel/event_name.h"
#include "kernel/perf_event.h"

enum {
	RING_PAGES = 2, /* a header, and the least room that there can be */
	TRIAL_RATE_HZ = 1,
};

bool counter_interrupts(const struct counter *counter)
{
	return counter->attributes.type != PERF_TYPE_SOFTWARE ||
	       counter->attributes.config == PERF_COUNT_SW_CPU_CLOCK ||
	       counter->attributes.config == PERF_COUNT_SW_TASK_CLOCK;
}

static int open_on_cpu(const struct counter *counter, int cpu, uint32_t rate_hz)
{
	struct perf_event_attr attributes = counter->attributes;

	attributes.disabled = true;
	attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.wakeup_events = 1;
	attributes.freq = counter_interrupts(counter);
	if (attributes.freq)
		attributes.sample_freq = rate_hz;
	else
		attributes.sample_period = 1;
	return perf_event_open_on_cpu(&attributes, cpu);
}

/* Drivers differ in how they say so. */
static bool cpu_lacks_event(void)
{
	return errno == ENOENT || errno == EOPNOTSUPP || errno == EINVAL;
}

struct error *counter_refusal(struct error *error, const char *name)
{
	if (!error)
		return NULL;
	CLEANUP(string_vec_free) struct string_vec names = events_of_machine();
	AUTO_FREE char *list = string_vec_join(&names, ", ");

	error = error_wrap(error, "cannot sample %s", name);
	return names.count
		       ? error_advise(error, "this machine has %s, and tracepoints as GROUP:NAME",
				      list)
		       : error;
}

struct error *counter_check(const struct counter *counter)
{
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		AUTO_CLOSE int fd = open_on_cpu(counter, cpu, TRIAL_RATE_HZ);

		if (fd >= 0)
			return NULL;
		if (!cpu_lacks_event() && !perf_event_cpu_is_absent())
			return perf_event_error(counter->name, cpu);
	}
	return counter_refusal(
		error_usage("no CPU has a counter for it, as in most virtual machines"),
		counter->name);
}

/* Nobody reads the ring. It is there to be woken, and being read-only it never fills. */
static struct error *attach(const struct counter *counter, struct counter_on_cpu *opened)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = counter->number);

	if (counter_interrupts(counter)) {
		void *ring = mmap(NULL, RING_PAGES * (size_t)getpagesize(), PROT_READ, MAP_SHARED,
				  opened->fd, 0);

		if (ring == MAP_FAILED)
			return error_errno(errno, "cannot map a buffer for %s", counter->name);
		opened->ring = ring;
	}
	opened->link = bpf_program__attach_perf_event_opts(counter->program, opened->fd, &options);
	return opened->link ? NULL : error_errno(errno, "cannot start sampling %s", counter->name);
}

static void add_reading(struct counter_totals *sum, const struct counter_on_cpu *cpu)
{
	struct counter_totals part;

	if (cpu->fd < 0 || read(cpu->fd, &part, sizeof(part)) != sizeof(part))
		return;
	sum->count += part.count;
	sum->enabled_ns += part.enabled_ns;
	sum->running_ns += part.running_ns;
}

static void disable(const struct counter_on_cpu *cpu)
{
	if (cpu->fd >= 0)
		ioctl(cpu->fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* Once it is disabled. */
static void close_on_cpu(struct counter *counter, struct counter_on_cpu *cpu)
{
	add_reading(&counter->closed, cpu);
	if (cpu->ring)
		munmap(cpu->ring, RING_PAGES * (size_t)getpagesize());
	if (cpu->link)
		bpf_link__destroy(cpu->link);
	else
		closep(&cpu->fd);
}

struct error *counter_follow_cpu(struct counter *counter, int cpu)
{
	struct counter_on_cpu *own = &counter->cpus.items[cpu];

	disable(own);
	close_on_cpu(counter, own);
	counter->lacking_cpu_count -= own->lacks_event;
	*own = (struct counter_on_cpu){ .fd = open_on_cpu(counter, cpu, counter->rate_hz) };
	if (own->fd >= 0)
		return attach(counter, own);
	own->lacks_event = cpu_lacks_event();
	counter->lacking_cpu_count += own->lacks_event;
	return own->lacks_event || perf_event_cpu_is_absent()
		       ? NULL
		       : perf_event_error(counter->name, cpu);
}

struct error *counter_open(struct counter *counter, const struct bpf_program *program,
			   uint32_t rate_hz)
{
	counter_close(counter);
	counter->program = program;
	counter->rate_hz = rate_hz;
	counter->lacking_cpu_count = 0;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		vec_push(&counter->cpus, (struct counter_on_cpu){ .fd = -1 });
		TRY(counter_follow_cpu(counter, cpu));
	}
	return NULL;
}

struct counter_totals counter_total(const struct counter *counter)
{
	struct counter_totals sum = counter->closed;

	vec_for_each(cpu, &counter->cpus)
		add_reading(&sum, cpu);
	return sum;
}

void counter_close(struct counter *counter)
{
	vec_for_each(cpu, &counter->cpus)
		disable(cpu);
	vec_for_each(cpu, &counter->cpus)
		close_on_cpu(counter, cpu);
	vec_free(&counter->cpus);
}
