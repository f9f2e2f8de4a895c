#include "sampler/power/power.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "abi/control.h"
#include "base/thread.h"
#include "collect/tracks.h"

/* AMD's processors appear under this name too. `intel-rapl-mmio` repeats some of the zones. */
#define ZONES "/sys/class/powercap/intel-rapl:*"
#define SHORTEST_GAP_NS (10 * NS_PER_MS)

enum {
	INTERVALS_PER_READING = 10,
	VALUE_BYTES = 64,
};

struct zone {
	char *name;
	int fd;
	uint64_t range_uj, last_uj; /* the counter wraps around at the first */
	uint64_t used_uj;
	VEC(struct counter_point) points; /* on the events' clock, of `used_uj` */
};

struct power_sampler {
	struct sampler sampler;
	int64_t gap_ns;
	VEC(struct zone) zones;
	/* Reading a counter interrupts another CPU and waits for it, so a thread of its own does.
	 */
	pthread_t reader;
	int stop_fd;
	pthread_mutex_t lock; /* of the zones' points */
};

static char *read_value(int fd)
{
	char text[VALUE_BYTES] = { 0 };

	return pread(fd, text, sizeof(text) - 1, 0) > 0 ? xstrndup(text, strcspn(text, "\n"))
							: NULL;
}

static int open_in(const char *folder, const char *file)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, file);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static char *value_in(const char *folder, const char *file)
{
	AUTO_CLOSE int fd = open_in(folder, file);

	return read_value(fd);
}

/* `intel-rapl:0:1` is a part of `intel-rapl:0`, and each package has parts of the same names. */
static char *zone_name(const char *folder)
{
	const char *last_colon = strrchr(folder, ':');
	AUTO_FREE char *name = value_in(folder, "name") ?: xstrdup(strrchr(folder, '/') + 1);

	if (last_colon == strchr(folder, ':'))
		return TAKE(name);
	AUTO_FREE char *parent_folder = xstrndup(folder, last_colon - folder);
	AUTO_FREE char *parent = zone_name(parent_folder);

	return xasprintf("%s %s", parent, name);
}

static struct error *attach(struct sampler *sampler)
{
	struct power_sampler *power = (struct power_sampler *)sampler;
	CLEANUP(globfree) glob_t found = { 0 };

	if (glob(ZONES, 0, NULL, &found))
		return error_usage(
			"--power needs energy counters in /sys/class/powercap, and this "
			"machine has none; Intel's and AMD's processors have them outside "
			"virtual machines, with the module intel_rapl_msr");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *folder = found.gl_pathv[i];
		AUTO_FREE char *range = value_in(folder, "max_energy_range_uj");
		int fd = open_in(folder, "energy_uj");

		if (fd < 0)
			return error_advise(error_errno(errno, "cannot read %s/energy_uj", folder),
					    "--power needs root");
		vec_push(&power->zones,
			 (struct zone){ zone_name(folder), fd, strtoull(range ?: "0", NULL, 10) });
	}
	return NULL;
}

static void read_zones(struct power_sampler *power)
{
	vec_for_each(zone, &power->zones) {
		AUTO_FREE char *text = read_value(zone->fd);
		int64_t now_ns = host_now_ns(&power->sampler.collector->options.host);

		if (!text)
			continue;
		uint64_t level_uj = strtoull(text, NULL, 10);
		WHILE_LOCKED(&power->lock);

		if (zone->points.count && level_uj >= zone->last_uj)
			zone->used_uj += level_uj - zone->last_uj;
		else if (zone->points.count && zone->range_uj >= zone->last_uj)
			zone->used_uj += zone->range_uj - zone->last_uj + level_uj;
		zone->last_uj = level_uj;
		vec_push(&zone->points, (struct counter_point){ now_ns, (int64_t)zone->used_uj });
	}
}

static void *read_until_stopped(void *context)
{
	struct power_sampler *power = context;

	while (poll(&(struct pollfd){ power->stop_fd, POLLIN }, 1,
		    (int)(power->gap_ns / NS_PER_MS)) <= 0)
		read_zones(power);
	return NULL;
}

static struct error *start(struct sampler *sampler, uint32_t rate_hz)
{
	struct power_sampler *power = (struct power_sampler *)sampler;

	if (power->reader)
		return NULL;
	power->gap_ns = MAX(INTERVALS_PER_READING * NS_PER_SECOND / rate_hz, SHORTEST_GAP_NS);
	power->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (power->stop_fd < 0)
		return error_errno(errno, "cannot start reading the energy counters");
	read_zones(power);
	return thread_start(&power->reader, "power", read_until_stopped, power);
}

static void stop(struct sampler *sampler)
{
	struct power_sampler *power = (struct power_sampler *)sampler;

	if (power->reader) {
		eventfd_write(power->stop_fd, 1);
		thread_join(power->reader);
		read_zones(power);
	}
	power->reader = 0;
	closep(&power->stop_fd);
	power->stop_fd = -1;
}

/* A counter hangs under a process with a thread. As for the CPUs' tracks, they borrow the id 0. */
static uint32_t add_owner(struct collector *collector, const struct zone *zone, uint32_t number)
{
	struct profile *profile = collector->chunk->profile;
	struct task_id id = { 0, CPU_LIMIT + 1 + number };
	AUTO_FREE char *name = xasprintf(ENERGY_TRACK_PREFIX "%s", zone->name);

	vec_push(&profile->processes,
		 (struct profile_process){ .pid = id,
					   .identity = id.reuse,
					   .name = profile_intern(profile, name),
					   .command_line = NO_INDEX,
					   .start_ns = NO_TIME,
					   .end_ns = NO_TIME });
	vec_push(&profile->threads,
		 (struct profile_thread){ .tid = id,
					  .identity = id.reuse,
					  .process = profile->processes.count - 1,
					  .name = profile_intern(profile, name),
					  .is_main = true,
					  .is_cpu_track = true,
					  .start_ns = NO_TIME,
					  .end_ns = NO_TIME });
	return profile->processes.count - 1;
}

/* The last reading of one chunk is the first of the next, so no energy falls between them. */
static void close_chunk(struct sampler *sampler)
{
	struct power_sampler *power = (struct power_sampler *)sampler;
	struct collector *collector = sampler->collector;
	WHILE_LOCKED(&power->lock);

	vec_for_each(zone, &power->zones) {
		const struct counter_point *points = zone->points.items;
		size_t count = PARTITION_POINT(i, zone->points.count,
					       points[i].time_ns <= collector->end_ns);

		if (count < 2)
			continue;
		struct profile_counter counter = {
			COUNTER_ENERGY, add_owner(collector, zone, zone - power->zones.items)
		};

		for (size_t i = 0; i < count; i++)
			vec_push(&counter.points,
				 (struct counter_point){
					 chunk_time(collector, points[i].time_ns),
					 (int64_t)((double)(points[i].level - points[0].level) /
						   1e6 * PWH_PER_JOULE) });
		vec_push(&collector->chunk->profile->counters, counter);
		vec_splice(&zone->points, 0, count - 1, 0);
	}
}

static void deinit(struct sampler *sampler)
{
	struct power_sampler *power = (struct power_sampler *)sampler;

	vec_for_each(zone, &power->zones) {
		free(zone->name);
		close(zone->fd);
		vec_free(&zone->points);
	}
	vec_free(&power->zones);
}

struct sampler *power_sampler_create(const struct sampler_options *options)
{
	struct sampler hooks = {
		.attach = attach,
		.start = start,
		.stop = stop,
		.detach = stop,
		.close_chunk = close_chunk,
		.deinit = deinit,
	};

	return options->power ? &NEW(struct power_sampler, hooks, .stop_fd = -1,
				     .lock = PTHREAD_MUTEX_INITIALIZER)
					 ->sampler
			      : NULL;
}
