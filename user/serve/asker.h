/*
 * Asking `plumbline answer` a question. It runs as a process of its own, so a question that is too
 * large or too slow, or that nobody waits for, can be ended with no harm to the server.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum {
	/* The process finds the profiles, if it is given any, under this descriptor and the next.
	 */
	ASKER_FIRST_FILE_FD = 3,
	ASKER_MAX_FILES = 2,
};

struct asker_limits {
	int at_once; /* further questions wait for their turn */
	int64_t time_ns, memory_bytes;
	int niceness;
};

/* Any thread may ask. */
struct asker {
	struct asker_limits limits;
	int turns_fd, stop_fd;
	int file_fds[ASKER_MAX_FILES]; /* borrowed */
	size_t file_count;
};

/* Call the deinit after a failure too. */
struct error *asker_init(struct asker *asker, struct asker_limits limits);
/* Ends every question, now and from now on. */
void asker_stop(struct asker *asker);
void asker_deinit(struct asker *asker);

struct answer {
	int fd;	       /* holds the output; -1 until there is one */
	char *warning; /* the first, or NULL */
};

void answer_deinit(struct answer *answer);

/*
 * `words` follow "plumbline answer". The question ends if the peer of the socket `client_fd`
 * leaves. An error's status is STATUS_USAGE if the question makes no sense.
 */
struct error *asker_ask(struct asker *asker, const struct string_vec *words, int client_fd,
			struct answer *answer);
