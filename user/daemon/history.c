#include "daemon/history.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"
#include "store/joiner.h"

enum {
	CATCH_UP_TIMEOUT_SECONDS = 60
};

struct error *history_init(struct history *history)
{
	*history = (struct history){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.demand_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	return history->demand_fd < 0 ? error_errno(errno, "cannot prepare the history") : NULL;
}

void history_deinit(struct history *history)
{
	vec_for_each(piece, &history->pieces)
		free(piece->encoded);
	vec_free(&history->pieces);
	vec_for_each(stretch, &history->unsaved)
		free(stretch->trigger_reason);
	vec_free(&history->unsaved);
	closep(&history->demand_fd);
}

void history_open(struct history *history, size_t limit_bytes)
{
	WHILE_LOCKED(&history->lock);

	history->limit_bytes = limit_bytes;
	history->is_open = true;
}

void history_close(struct history *history)
{
	WHILE_LOCKED(&history->lock);

	history->is_open = false;
	pthread_cond_broadcast(&history->changed);
}

static uint8_t *copy_of(const uint8_t *bytes, size_t size_bytes)
{
	return memcpy(xreallocarray(NULL, size_bytes, 1), bytes, size_bytes);
}

static bool keep_or_free(const struct history *history, struct unsaved *stretch)
{
	if (stretch->span.end_ns > history->pieces.items[0].begin_ns)
		return true;
	free(stretch->trigger_reason);
	return false;
}

size_t history_add(struct history *history, int64_t begin_ns, int64_t end_ns, struct bytes encoded)
{
	struct piece added = { begin_ns, end_ns, copy_of(encoded.data, encoded.size),
			       encoded.size };
	size_t dropped = 0;
	WHILE_LOCKED(&history->lock);

	history->size_bytes += added.size_bytes;
	while (history->size_bytes > history->limit_bytes && dropped < history->pieces.count) {
		history->size_bytes -= history->pieces.items[dropped].size_bytes;
		free(history->pieces.items[dropped++].encoded);
	}
	vec_splice(&history->pieces, 0, dropped, 0);
	vec_push(&history->pieces, added);
	vec_keep(stretch, &history->unsaved, keep_or_free(history, stretch));
	pthread_cond_broadcast(&history->changed);
	return history->size_bytes;
}

void history_add_unsaved(struct history *history, struct unsaved stretch)
{
	stretch.trigger_reason = stretch.trigger_reason ? xstrdup(stretch.trigger_reason) : NULL;
	vec_push(&history->unsaved, stretch);
}

struct error *history_catch_up(struct history *history, int64_t time_ns)
{
	struct timespec deadline;
	WHILE_LOCKED(&history->lock);

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += CATCH_UP_TIMEOUT_SECONDS;
	eventfd_write(history->demand_fd, 1);
	while (!history->pieces.count || vec_last(&history->pieces)->end_ns < time_ns) {
		if (!history->is_open)
			return error_new("the daemon is reloading or stopping; try again");
		if (pthread_cond_clockwait(&history->changed, &history->lock, CLOCK_MONOTONIC,
					   &deadline))
			return error_new("the daemon is over %d s behind; see its log",
					 CATCH_UP_TIMEOUT_SECONDS);
	}
	return NULL;
}

/* A copy, so that a slow reader keeps only one piece alive. It is empty if there is none. */
static struct piece first_piece_in(struct history *history, int64_t from_ns, int64_t to_ns)
{
	WHILE_LOCKED(&history->lock);
	const struct piece *pieces = history->pieces.items;
	size_t first = PARTITION_POINT(i, history->pieces.count, pieces[i].end_ns <= from_ns);

	if (first == history->pieces.count || pieces[first].begin_ns >= to_ns)
		return (struct piece){ 0 };
	struct piece piece = pieces[first];

	piece.encoded = copy_of(piece.encoded, piece.size_bytes);
	return piece;
}

struct error *history_visit(struct history *history, int64_t from_ns, int64_t to_ns,
			    piece_visitor *visit, void *context)
{
	for (;;) {
		struct piece piece = first_piece_in(history, from_ns, to_ns);
		AUTO_FREE uint8_t *encoded = piece.encoded;

		if (!encoded)
			return NULL;
		TRY(visit(context, (struct bytes){ encoded, piece.size_bytes },
			  MAX(from_ns - piece.begin_ns, 0)));
		from_ns = piece.end_ns;
	}
}

static struct error *add_to_joiner(void *joiner, struct bytes encoded, int64_t skip_ns)
{
	return joiner_add_encoded(joiner, encoded, skip_ns);
}

struct error *history_join(struct history *history, int64_t from_ns, int64_t to_ns,
			   struct profile **profile)
{
	CLEANUP(joiner_deinit) struct joiner joiner = { 0 };

	TRY(history_visit(history, from_ns, to_ns, add_to_joiner, &joiner));
	*profile = joiner_finish(&joiner);
	return *profile ? NULL : error_new("the history holds nothing of that time");
}
