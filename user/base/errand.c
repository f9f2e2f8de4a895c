#include "base/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/vec.h"

/* A place is left alone for this long after a stall, and for as long as its child is stuck. */
#define REST_NS (30 * NS_PER_SECOND)

enum {
	PATIENCE_MS = 2000,
	STACK_BYTES = 256 << 10,
};

struct child {
	struct errand *errand;
	int errno_value;
	_Alignas(16) char stack[STACK_BYTES];
};

struct stall {
	uint64_t place;
	int64_t time_ns;
	pid_t pid; /* 0 once it has ended */
	struct child *child;
};

/* Children belong to the whole process. */
static pthread_mutex_t stalls_lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct stall) stalls;

static bool is_stalled(uint64_t place)
{
	bool found = false;
	size_t kept = 0;

	vec_for_each(stall, &stalls) {
		if (stall->pid && waitpid(stall->pid, NULL, WNOHANG | __WALL)) {
			stall->pid = 0;
			free(stall->child);
		}
		if (!stall->pid && clock_ns(CLOCK_MONOTONIC) - stall->time_ns > REST_NS)
			continue;
		found |= stall->place == place;
		stalls.items[kept++] = *stall;
	}
	stalls.count = kept;
	return found;
}

static bool should_avoid(const struct errand *errand)
{
	WHILE_LOCKED(&stalls_lock);

	return is_stalled(errand->place);
}

static void abandon(pid_t pid, struct child *child)
{
	const struct errand *errand = child->errand;
	WHILE_LOCKED(&stalls_lock);

	kill(pid, SIGKILL);
	if (!is_stalled(errand->place) && errand->name)
		warning("%s: its file system does not answer, so code from there has no names",
			errand->name);
	vec_push(&stalls, (struct stall){ errand->place, clock_ns(CLOCK_MONOTONIC), pid, child });
}

static int run_child(void *context)
{
	struct child *child = context;
	const int *fds = child->errand->fds;
	int kept[] = { MIN(fds[0], fds[1]), MAX(fds[0], fds[1]) }, next = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		if (kept[i] > next)
			syscall(SYS_close_range, next, kept[i] - 1, 0);
		next = MAX(next, kept[i] + 1);
	}
	syscall(SYS_close_range, next, INT32_MAX, 0);
	child->errno_value = child->errand->run(child->errand) ? errno : 0;
	return 0;
}

/* It is running, or waiting for a CPU, or has run since the last look. */
static bool is_getting_on(pid_t pid, int64_t *cpu_ns)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	CLEANUP(fclosep) FILE *status = fopen(path, "re");
	int64_t earlier_ns = *cpu_ns;
	char line[64];
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) == 0)
		*cpu_ns = clock_ns(clock);
	return *cpu_ns != earlier_ns ||
	       (status && fgets(line, sizeof(line), status) && strstr(line, ") R "));
}

static bool await(pid_t pid, int pid_fd)
{
	enum {
		LOOKS = 4
	};
	int64_t cpu_ns = 0;

	for (int idle = 0; idle < LOOKS; idle = is_getting_on(pid, &cpu_ns) ? 0 : idle + 1)
		if (TEMP_FAILURE_RETRY(
			    poll(&(struct pollfd){ pid_fd, POLLIN }, 1, PATIENCE_MS / LOOKS)) > 0)
			return TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL)) == pid;
	return false;
}

/* The sanitizers take the public name for a fork, and would change the memory that we share. */
int __clone(int (*run)(void *), void *stack, int flags, void *context, ...);

int errand_run(struct errand *errand)
{
	if (should_avoid(errand)) {
		errno = ETIMEDOUT;
		return -1;
	}
	AUTO_FREE struct child *child = xreallocarray(NULL, 1, sizeof(*child));
	AUTO_CLOSE int pid_fd = -1;
	sigset_t all, earlier;

	child->errand = errand;
	child->errno_value = EINTR;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &earlier);
	pid_t pid = __clone(run_child, child->stack + STACK_BYTES, CLONE_VM | CLONE_PIDFD, child,
			    &pid_fd);

	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	if (pid < 0)
		return -1;
	if (!await(pid, pid_fd))
		abandon(pid, TAKE(child));
	errno = child ? child->errno_value : ETIMEDOUT;
	return errno ? -1 : 0;
}
