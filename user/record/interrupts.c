#include "record/interrupts.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/signals.h"

/* A signal handler can reach nothing else. */
static struct interrupts caught;

static bool is_for_command(int number, const siginfo_t *info)
{
	/* The terminal signals its whole group, and the limit on CPU time is our own. */
	return info->si_code != SI_KERNEL ||
	       (number != SIGINT && number != SIGQUIT && number != SIGHUP && number != SIGXCPU);
}

static void on_signal(int number, siginfo_t *info, void *context __attribute__((unused)))
{
	int saved_errno = errno;

	if (sigismember(&caught.stopping, number)) {
		caught.hurry = caught.stop;
		caught.stop = true;
	}
	if (number != SIGCHLD) {
		caught.latest = number;
		if (caught.command_fd >= 0 && is_for_command(number, info))
			syscall(SYS_pidfd_send_signal, caught.command_fd, number,
				info->si_code == SI_QUEUE ? info : NULL, 0);
	}
	eventfd_write(caught.wake_fd, 1);
	errno = saved_errno;
}

/*
 * A command may have its own use for most signals, as a JVM has for SIGQUIT, and is then recorded
 * further. With no command, the sender can only mean us.
 */
static bool asks_to_stop(int number, bool has_command)
{
	struct sigaction inherited = { 0 };

	if (number == SIGINT || number == SIGTERM)
		return true;
	sigaction(number, NULL, &inherited);
	if (inherited.sa_handler == SIG_IGN) /* as nohup asks */
		return false;
	return !has_command || number == SIGHUP || number == SIGXCPU;
}

struct error *interrupts_catch(pid_t command_pid, const struct interrupts **out)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_mask = signals_that_end(),
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	WITH_SIGNALS_HELD;

	caught.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	caught.command_fd = command_pid ? syscall(SYS_pidfd_open, command_pid, 0) : -1;
	if (caught.wake_fd < 0 || (command_pid && caught.command_fd < 0))
		return error_errno(errno, "cannot prepare for signals");
	signals_ignore_failed_writes(&action.sa_mask);
	for (int number = 1; number < NSIG; number++) {
		if (!sigismember(&action.sa_mask, number))
			continue;
		if (asks_to_stop(number, command_pid))
			sigaddset(&caught.stopping, number);
		sigaction(number, &action, NULL);
	}
	sigaction(SIGCHLD, &action, NULL);
	*out = &caught;
	return NULL;
}

void interrupts_acknowledge(const struct interrupts *interrupts)
{
	eventfd_t count;

	eventfd_read(interrupts->wake_fd, &count);
}
