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
static struct error *attach(struct counter *counter, int fd, const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = counter->number);
	struct counter_on_cpu *opened = vec_extend(&counter->cpus, 1);

	opened->fd = fd;
	if (counter_interrupts(counter)) {
		void *ring = mmap(NULL, RING_PAGES * (size_t)getpagesize(), PROT_READ, MAP_SHARED,
				  fd, 0);

		if (ring == MAP_FAILED)
			return error_errno(errno, "cannot map a buffer for %s", counter->name);
		opened->ring = ring;
	}
	opened->link = bpf_program__attach_perf_event_opts(program, fd, &options);
	return opened->link ? NULL : error_errno(errno, "cannot start sampling %s", counter->name);
}

struct error *counter_open(struct counter *counter, const struct bpf_program *program,
			   uint32_t rate_hz)
{
	counter_close(counter);
	counter->lacking_cpu_count = 0;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int fd = open_on_cpu(counter, cpu, rate_hz);

		if (fd >= 0)
			TRY(attach(counter, fd, program));
		else if (cpu_lacks_event())
			counter->lacking_cpu_count++;
		else if (!perf_event_cpu_is_absent())
			return perf_event_error(counter->name, cpu);
	}
	return NULL;
}

struct counter_totals counter_total(const struct counter *counter)
{
	struct counter_totals sum = counter->closed, part;

	vec_for_each(cpu, &counter->cpus) {
		if (read(cpu->fd, &part, sizeof(part)) != sizeof(part))
			continue;
		sum.count += part.count;
		sum.enabled_ns += part.enabled_ns;
		sum.running_ns += part.running_ns;
	}
	return sum;
}

void counter_close(struct counter *counter)
{
	vec_for_each(cpu, &counter->cpus)
		ioctl(cpu->fd, PERF_EVENT_IOC_DISABLE, 0);
	counter->closed = counter_total(counter);
	vec_for_each(cpu, &counter->cpus) {
		if (cpu->ring)
			munmap(cpu->ring, RING_PAGES * (size_t)getpagesize());
		if (cpu->link)
			bpf_link__destroy(cpu->link);
		else
			close(cpu->fd);
	}
	vec_free(&counter->cpus);
}
