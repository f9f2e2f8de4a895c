#include "serve/browser.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <wordexp.h>

#include "base/vec.h"

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

bool browser_is_at_hand(void)
{
	return variable("BROWSER") || !variable("SSH_CONNECTION");
}

/* In its own session, the browser outlives the Ctrl-C that stops us. */
static struct error *spawn_detached(char *const *arguments, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	int errno_value =
		posix_spawnp(pid, arguments[0], &actions, &attributes, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return errno_value ? error_errno(errno_value, "cannot start %s", arguments[0]) : NULL;
}

struct error *browser_launch(const char *link, pid_t *pid)
{
	const char *command = variable("BROWSER") ?: "xdg-open";
	CLEANUP(vec_free) VEC(const char *) arguments = { 0 };
	CLEANUP(wordfree) wordexp_t words = { 0 };

	if (wordexp(command, &words, WRDE_NOCMD) || !words.we_wordc)
		return error_new("BROWSER is not a command: '%s'", command);
	vec_append(&arguments, words.we_wordv, words.we_wordc);
	vec_push(&arguments, link);
	vec_push(&arguments, NULL);
	return spawn_detached((char *const *)arguments.items, pid);
}

char *browser_port_forward(uint16_t port)
{
	/* "CLIENT PORT SERVER PORT". sudo drops it, but then there is no display either. */
	const char *connection = variable("SSH_CONNECTION");
	const struct passwd *user = getpwuid(getuid());
	char host[HOST_NAME_MAX + 1] = "", ssh_port[sizeof("65535")] = "22";

	if (!connection && (variable("DISPLAY") || variable("WAYLAND_DISPLAY")))
		return NULL;
	if (!connection || sscanf(connection, "%*s %*s %64s %5s", host, ssh_port) < 1)
		gethostname(host, sizeof(host) - 1);
	return xasprintf("ssh -N -L %u:127.0.0.1:%u -p %s %s@%s", port, port, ssh_port,
			 user ? user->pw_name : "USER", host);
}
