#include "serve/asker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define ADVICE "choose a shorter range, or filter it"

enum {
	CHECK_INTERVAL_MS = 20,
	MESSAGES_LIMIT_BYTES = 64 << 10,
	/* Descriptors pass through here, as one's number may be another's destination. */
	FIRST_SPARE_FD = ASKER_FIRST_FILE_FD + ASKER_MAX_FILES,
};

struct question {
	struct asker *asker;
	int client_fd, output_fd, messages_fd;
	int64_t deadline_ns;
	pid_t pid;
	bool has_turn;
	struct byte_vec messages;
};

struct error *asker_init(struct asker *asker, struct asker_limits limits)
{
	*asker = (struct asker){
		limits,
		eventfd(limits.at_once, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE),
		eventfd(0, EFD_CLOEXEC),
	};
	return asker->turns_fd < 0 || asker->stop_fd < 0
		       ? error_errno(errno, "cannot prepare to serve the page")
		       : NULL;
}

void asker_stop(struct asker *asker)
{
	eventfd_write(asker->stop_fd, 1);
}

void asker_deinit(struct asker *asker)
{
	closep(&asker->turns_fd);
	closep(&asker->stop_fd);
}

void answer_deinit(struct answer *answer)
{
	closep(&answer->fd);
	free(answer->warning);
}

static void question_deinit(struct question *question)
{
	if (question->pid && !kill(question->pid, SIGKILL))
		waitpid(question->pid, NULL, 0);
	if (question->has_turn)
		eventfd_write(question->asker->turns_fd, 1);
	closep(&question->output_fd);
	closep(&question->messages_fd);
	vec_free(&question->messages);
}

/* Of the process, and of what it has written. */
static int64_t memory_bytes(const struct question *question)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/statm", question->pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat output = { 0 };
	char text[128] = "";

	fstat(question->output_fd, &output);
	if (read(fd, text, sizeof(text) - 1) <= 0)
		return output.st_size;
	return output.st_size + strtoll(text + strcspn(text, " "), NULL, 10) * getpagesize();
}

/* Returns when `fd` can be read, or fails when the question is to end. */
static struct error *await(const struct question *question, int fd)
{
	const struct asker_limits *limits = &question->asker->limits;
	struct pollfd events[] = { { fd, POLLIN },
				   { question->asker->stop_fd, POLLIN },
				   { question->client_fd, POLLRDHUP } };

	while (!events[0].revents) {
		poll(events, ARRAY_SIZE(events), CHECK_INTERVAL_MS);
		if (events[1].revents || events[2].revents)
			return error_new("the server is reloading or stopping; try again");
		if (clock_ns(CLOCK_MONOTONIC) > question->deadline_ns)
			return error_new(
				"it takes over %d s; %s", (int)(limits->time_ns / NS_PER_SECOND),
				question->pid ? ADVICE : "others are asking, so try later");
		if (question->pid && memory_bytes(question) > limits->memory_bytes)
			return error_new("it takes over %d MiB of memory; " ADVICE,
					 (int)(limits->memory_bytes / MIB));
	}
	return NULL;
}

static struct error *spawn(struct question *question, const struct string_vec *words, int error_fd)
{
	const struct asker *asker = question->asker;
	const int given[] = { question->output_fd, error_fd, asker->file_fds[0],
			      asker->file_fds[1] };
	int spares[ARRAY_SIZE(given)], count = 2 + (int)asker->file_count;
	CLEANUP(vec_free) VEC(char *) arguments = { 0 };
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;

	vec_push(&arguments, (char *)"plumbline");
	vec_push(&arguments, (char *)"answer");
	vec_append(&arguments, words->items, words->count);
	vec_push(&arguments, NULL);
	posix_spawn_file_actions_init(&actions);
	int failure = 0;

	for (int i = 0; i < count; i++) {
		spares[i] = fcntl(given[i], F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
		failure = failure
				  ?: posix_spawn_file_actions_adddup2(&actions, spares[i],
								      STDOUT_FILENO + i);
	}
	failure = failure
			  ?: posix_spawn(&question->pid, "/proc/self/exe", &actions, NULL,
					 arguments.items, environ);
	for (int i = 0; i < count; i++)
		closep(&spares[i]);
	if (failure)
		return error_errno(failure, "cannot start a process");
	if (asker->limits.niceness)
		setpriority(PRIO_PROCESS, question->pid, asker->limits.niceness);
	return NULL;
}

static struct error *start(struct question *question, const struct string_vec *words)
{
	eventfd_t turn;
	int ends[2];

	while (eventfd_read(question->asker->turns_fd, &turn))
		TRY(await(question, question->asker->turns_fd));
	question->has_turn = true;
	question->output_fd = memfd_create("answer", MFD_CLOEXEC);
	if (question->output_fd < 0 || pipe2(ends, O_CLOEXEC))
		return error_errno(errno, "cannot prepare for an answer");
	AUTO_CLOSE int error_fd = ends[1];

	question->messages_fd = ends[0];
	return spawn(question, words, error_fd);
}

/* The process's standard error closes when it exits. */
static struct error *finish(struct question *question, int *status)
{
	char part[4096];

	for (ssize_t size_bytes = 1; size_bytes > 0;) {
		TRY(await(question, question->messages_fd));
		size_bytes = read(question->messages_fd, part, sizeof(part));
		if (size_bytes > 0 && question->messages.count < MESSAGES_LIMIT_BYTES)
			vec_append(&question->messages, part, size_bytes);
	}
	vec_push(&question->messages, '\0');
	pid_t pid = question->pid;

	question->pid = 0;
	return waitpid(pid, status, 0) < 0 ? error_errno(errno, "cannot wait for an answer") : NULL;
}

/* The text of the first warning, or of the first line that is none; or NULL. */
static char *find_message(const char *messages, bool is_warning)
{
	static const char warning_mark[] = "warning: ";
	AUTO_FREE char *copy = xstrdup(messages);
	char *rest = copy;

	for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
		const char *colon = strstr(line, ": "), *text = colon ? colon + 2 : line;

		if (text_starts_with(text, warning_mark) == is_warning)
			return text_printable(text + (is_warning ? strlen(warning_mark) : 0));
	}
	return NULL;
}

struct error *asker_ask(struct asker *asker, const struct string_vec *words, int client_fd,
			struct answer *answer)
{
	CLEANUP(question_deinit)
	struct question question = { asker, client_fd, -1, -1,
				     clock_ns(CLOCK_MONOTONIC) + asker->limits.time_ns };
	int status;

	TRY(start(&question, words));
	TRY(finish(&question, &status));
	AUTO_FREE char *message = find_message((char *)question.messages.items, !status);

	if (status && (!message || !WIFEXITED(status)))
		return error_new("the process that was to answer ended with status %d", status);
	if (status)
		return WEXITSTATUS(status) == STATUS_USAGE ? error_usage("%s", message)
							   : error_new("%s", message);
	*answer = (struct answer){ take_fd(&question.output_fd), TAKE(message) };
	return NULL;
}
