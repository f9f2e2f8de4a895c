#include "object/file_map.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

enum {
	COPY_LIMIT_BYTES = 2 << 20,
	COPY_AGE_LIMIT_SECONDS = 3600,
};

/* Guards are reused and never freed, so that the handler can walk them without a lock. */
struct file_guard {
	struct file_guard *next;
	atomic_bool is_taken;
	atomic_bool has_faulted;
	atomic_uintptr_t start;
	atomic_size_t size_bytes;
};

/* A signal handler has no argument through which to receive these. */
static struct file_guard *_Atomic guards;
static struct sigaction earlier_action;

static void on_bus_error(int number, siginfo_t *info, void *context __attribute__((unused)))
{
	for (struct file_guard *guard = guards; guard && info->si_code > 0; guard = guard->next) {
		uintptr_t start = guard->start;
		size_t size_bytes = guard->size_bytes;

		if (!start || (uintptr_t)info->si_addr - start >= size_bytes ||
		    start != guard->start)
			continue;
		guard->has_faulted = true;
		if (mmap((void *)start, size_bytes, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
			return;
	}
	sigaction(number, &earlier_action, NULL);
	raise(number);
}

/* Checked for every map, since test frameworks put handlers of their own in place. */
static void install_handler(void)
{
	struct sigaction ours = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO }, found;

	if (sigaction(SIGBUS, &ours, &found) == 0 && found.sa_sigaction != on_bus_error)
		earlier_action = found;
}

static struct file_guard *take_guard(void)
{
	struct file_guard *guard;

	for (guard = guards; guard; guard = guard->next) {
		if (!guard->is_taken && !atomic_exchange(&guard->is_taken, true))
			return guard;
	}
	guard = xcalloc(1, sizeof(*guard));
	guard->is_taken = true;
	guard->next = guards;
	while (!atomic_compare_exchange_weak(&guards, &guard->next, guard)) {
	}
	return guard;
}

static struct error *copy_file(struct file_map *map, int fd, size_t size_bytes)
{
	AUTO_FREE uint8_t *copy = xcalloc(size_bytes + 1, 1);
	size_t done = 0;

	while (done < size_bytes) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, copy + done, size_bytes - done, done));

		if (got < 0)
			return error_errno(errno, "cannot read it");
		if (!got)
			return error_new("it was cut short while being read");
		done += got;
	}
	*map = (struct file_map){ .bytes = { TAKE(copy), size_bytes } };
	return NULL;
}

/* The page after the file's own holds the closing zero. */
static size_t reserved_bytes(size_t size_bytes)
{
	return size_bytes + getpagesize();
}

struct error *file_map_init(struct file_map *map, int fd, const struct stat *status)
{
	size_t size_bytes = status->st_size;
	void *start;

	if (!size_bytes || (size_bytes <= COPY_LIMIT_BYTES &&
			    status->st_mtime > time(NULL) - COPY_AGE_LIMIT_SECONDS))
		return copy_file(map, fd, size_bytes);

	start = mmap(NULL, reserved_bytes(size_bytes), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (start == MAP_FAILED)
		return error_errno(errno, "cannot map it");
	/* The kernel would write the breakpoints of probes into a private mapping. */
	if (mmap(start, size_bytes, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		struct error *error = error_errno(errno, "cannot map it");

		munmap(start, reserved_bytes(size_bytes));
		return error;
	}
	install_handler();
	*map = (struct file_map){ .bytes = { start, size_bytes }, .guard = take_guard() };
	map->guard->has_faulted = false;
	map->guard->size_bytes = size_bytes;
	map->guard->start = (uintptr_t)start;
	return NULL;
}

void file_map_init_copy(struct file_map *map, struct bytes bytes)
{
	uint8_t *copy = xcalloc(bytes.size + 1, 1);

	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	*map = (struct file_map){ .bytes = { copy, bytes.size } };
}

void file_map_deinit(struct file_map *map)
{
	if (map->guard) {
		map->guard->start = 0;
		map->guard->is_taken = false;
		munmap((void *)map->bytes.data, reserved_bytes(map->bytes.size));
	} else {
		free((void *)map->bytes.data);
	}
	*map = (struct file_map){ 0 };
}

bool file_map_has_faulted(const struct file_map *map)
{
	return map->guard && map->guard->has_faulted;
}

void file_map_release_pages(const struct file_map *map)
{
	if (map->guard)
		madvise((void *)map->bytes.data, map->bytes.size, MADV_DONTNEED);
}
