#include "record/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/user.h"

enum {
	SIGNAL_STATUS_BASE = 128
};

struct failure {
	enum exit_status status;
	char message[1024];
};

static struct error *become_command(const struct target_settings *targets)
{
	char **command = targets->command.items;

	TRY(become_invoking_user());
	vec_for_each(assignment, &targets->environment)
		putenv(*assignment);
	if (targets->directory && chdir(targets->directory))
		return error_errno(errno, "cannot enter the command's directory '%s'",
				   targets->directory);
	execvp(command[0], command);
	struct error *error = error_errno(errno, "cannot run '%s'", command[0]);

	error->status = error->errno_value == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
	return error;
}

static _Noreturn void run_child(int link_fd, const struct target_settings *targets)
{
	char go;

	if (read(link_fd, &go, 1) == 1) {
		const struct error *error = become_command(targets);
		struct failure failure = { error->status };

		snprintf(failure.message, sizeof(failure.message), "%s", error->message);
		send(link_fd, &failure, sizeof(failure), MSG_NOSIGNAL);
	}
	_exit(STATUS_FAILURE);
}

struct error *child_fork(struct child *child, const struct target_settings *targets)
{
	int link[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link))
		return error_errno(errno, "cannot prepare to run the command");
	AUTO_CLOSE int far_end = link[1];
	pid_t pid = fork();

	child->link_fd = link[0];
	if (pid < 0)
		return error_errno(errno, "cannot start the command");
	if (pid == 0) {
		close(link[0]);
		run_child(far_end, targets);
	}
	child->pid = pid;
	return NULL;
}

struct error *child_release(struct child *child)
{
	struct failure failure;

	send(child->link_fd, "", 1, MSG_NOSIGNAL);
	/* A successful exec closes the other end. */
	if (TEMP_FAILURE_RETRY(read(child->link_fd, &failure, sizeof(failure))) != sizeof(failure))
		return NULL;
	struct error *error = error_new("%s", failure.message);

	error->status = failure.status;
	return error;
}

static bool reap(struct child *child, int options)
{
	int status;

	if (child->pid && TEMP_FAILURE_RETRY(waitpid(child->pid, &status, options)) == child->pid) {
		child->pid = 0;
		child->exit_status = WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status)
							 : WEXITSTATUS(status);
	}
	return !child->pid;
}

bool child_poll(struct child *child)
{
	return reap(child, WNOHANG);
}

void child_deinit(struct child *child)
{
	closep(&child->link_fd);
	child->link_fd = -1;
	reap(child, 0);
}
