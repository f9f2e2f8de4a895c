#include "record/interrupts.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

/* A signal handler can reach nothing else. */
static struct interrupts caught;

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	if (number != SIGCHLD) {
		caught.hurry = caught.stop;
		caught.stop = true;
		if (caught.command_fd >= 0 && info->si_code != SI_KERNEL)
			syscall(SYS_pidfd_send_signal, caught.command_fd, number, NULL, 0);
	}
	eventfd_write(caught.wake_fd, 1);
	errno = saved_errno;
}

struct error *interrupts_catch(pid_t command_pid, const struct interrupts **out)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD };
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	caught.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	caught.command_fd = command_pid ? syscall(SYS_pidfd_open, command_pid, 0) : -1;
	if (caught.wake_fd < 0 || (command_pid && caught.command_fd < 0))
		return error_errno(errno, "cannot prepare for signals");
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction earlier;

		sigaction(numbers[i], &action, &earlier);
		/* As nohup asks. */
		if (numbers[i] == SIGHUP && earlier.sa_handler == SIG_IGN)
			sigaction(SIGHUP, &earlier, NULL);
	}
	/* A closed pipe on stderr, or a limit on file sizes, must be an error and not the end. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	*out = &caught;
	return NULL;
}

void interrupts_acknowledge(const struct interrupts *interrupts)
{
	eventfd_t count;

	eventfd_read(interrupts->wake_fd, &count);
}
