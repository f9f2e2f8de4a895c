#include "daemon/daemon.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/signals.h"
#include "daemon/announce.h"
#include "daemon/notify.h"
#include "daemon/rotation.h"

#define TICK_NS NS_PER_SECOND

struct daemon {
	int argc;
	char **argv;
	struct rotation *rotation;
	struct shared_state shared;
	struct services services;
	int signal_fd, wake_fd;
	int64_t started_ns;
	bool is_stopping;
};

static void daemon_deinit(struct daemon *daemon)
{
	services_stop(&daemon->services);
	rotation_destroyp(&daemon->rotation);
	history_deinit(&daemon->shared.history);
	drop_unsent(&daemon->shared.unsent, &daemon->shared.metrics.push, "the daemon has stopped");
	backlog_deinit(&daemon->shared.unsent);
	closep(&daemon->signal_fd);
	closep(&daemon->wake_fd);
}

static struct error *listen_for_wakeups(struct daemon *daemon)
{
	struct epoll_event readable = { EPOLLIN };
	sigset_t signals = signals_that_end();

	signals_ignore_failed_writes(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	daemon->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	daemon->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(daemon->wake_fd, EPOLL_CTL_ADD, daemon->signal_fd, &readable) ||
	    epoll_ctl(daemon->wake_fd, EPOLL_CTL_ADD, daemon->shared.history.demand_fd, &readable))
		return error_errno(errno, "cannot prepare for signals");
	return NULL;
}

static struct error *start_sampling(struct daemon *daemon)
{
	const struct settings *settings = rotation_settings(daemon->rotation);
	const char *store = settings->continuous.store.directory;

	TRY(rotation_start(daemon->rotation, &daemon->services));
	daemon->shared.metrics.sampled_ns = clock_ns(CLOCK_MONOTONIC);
	if (!settings->quiet)
		fprintf(stderr, "Sampling at %d Hz, with %s%s.\n", (int)settings->sampling.rate_hz,
			store ? "the store in " : "no store", store ?: "");
	return NULL;
}

static void refuse_reload(struct daemon *daemon, struct error *cause)
{
	error_warn(error_advise(error_wrap(cause, "cannot reload"), "the old settings stay"));
	daemon->shared.metrics.failed_reloads++;
}

/* Sampling goes on as before until all that the new settings need is in place. */
static struct error *reload(struct daemon *daemon)
{
	CLEANUP(rotation_destroyp) struct rotation *next = NULL;
	struct error *cause = rotation_create(daemon->argc, daemon->argv, false, &next);

	if (cause) {
		refuse_reload(daemon, cause);
		return NULL;
	}
	TRY(rotation_flush(daemon->rotation));
	services_stop(&daemon->services);
	cause = services_start(&daemon->services, rotation_settings(next), &daemon->shared);
	if (cause) {
		refuse_reload(daemon, cause);
		return services_start(&daemon->services, rotation_settings(daemon->rotation),
				      &daemon->shared);
	}
	CLEANUP(rotation_destroyp) struct rotation *old = daemon->rotation;

	daemon->rotation = TAKE(next);
	TRY(rotation_stop(old));
	announce_reload(rotation_settings(old), rotation_settings(daemon->rotation));
	TRY(start_sampling(daemon));
	daemon->shared.metrics.reloads++;
	return NULL;
}

static struct error *obey_signal(struct daemon *daemon, int number)
{
	switch (number) {
	case SIGUSR1:
		return rotation_trigger(daemon->rotation, "SIGUSR1");
	case SIGHUP:
		notify_manager("RELOADING=1\nMONOTONIC_USEC=%lld",
			       (long long)(clock_ns(CLOCK_MONOTONIC) / NS_PER_US));
		TRY(reload(daemon));
		notify_manager("READY=1");
		return NULL;
	case SIGINT:
	case SIGTERM:
	case SIGQUIT:
	case SIGXCPU:
		daemon->is_stopping = true;
		return NULL;
	default:
		warning("signal %d (%s) means nothing to the daemon, which goes on", number,
			strsignal(number));
		return NULL;
	}
}

static struct error *tick(struct daemon *daemon)
{
	int64_t duration_ns = rotation_settings(daemon->rotation)->duration_ns;
	int64_t end_ns = duration_ns ? daemon->started_ns + duration_ns : INT64_MAX;
	struct signalfd_siginfo received;
	eventfd_t demands;

	TRY(rotation_run(daemon->rotation, MIN(end_ns, clock_ns(CLOCK_MONOTONIC) + TICK_NS),
			 daemon->wake_fd));
	notify_manager("WATCHDOG=1");
	daemon->shared.metrics.sampled_ns = clock_ns(CLOCK_MONOTONIC);
	daemon->is_stopping = clock_ns(CLOCK_MONOTONIC) >= end_ns;
	if (!daemon->is_stopping && read(daemon->signal_fd, &received, sizeof(received)) > 0)
		TRY(obey_signal(daemon, (int)received.ssi_signo));
	if (daemon->is_stopping)
		return NULL;
	return rotation_seal_if_due(daemon->rotation,
				    eventfd_read(daemon->shared.history.demand_fd, &demands) == 0);
}

struct error *daemon_run(int argc, char **argv)
{
	CLEANUP(daemon_deinit)
	struct daemon daemon = { argc, argv, .signal_fd = -1, .wake_fd = -1 };
	struct error *error = NULL;

	memory_return_freed_blocks();
	backlog_init(&daemon.shared.unsent);
	TRY(history_init(&daemon.shared.history));
	TRY(listen_for_wakeups(&daemon));
	TRY(rotation_create(argc, argv, true, &daemon.rotation));
	TRY(services_start(&daemon.services, rotation_settings(daemon.rotation), &daemon.shared));
	TRY(start_sampling(&daemon));
	daemon.started_ns = clock_ns(CLOCK_MONOTONIC);
	notify_manager("READY=1");
	while (!error && !daemon.is_stopping)
		error = tick(&daemon);
	notify_manager("STOPPING=1");
	if (daemon.services.finisher)
		error_keep_first(&error, rotation_stop(daemon.rotation));
	return error;
}
