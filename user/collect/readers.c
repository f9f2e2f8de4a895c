#include "collect/readers.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/thread.h"

enum {
	SHARE_RECORDS = 32,
	/* Shares are used in turn, so that their frames stay in the processors' caches. */
	SHARE_SLOTS_PER_READER = 8,
	/* Waking a thread costs as much as some tens of walks. */
	SMALLEST_SHARED_BATCH = 4 * SHARE_RECORDS,
};

/* The records that one reader takes at a time. */
struct share {
	atomic_bool is_walked;
	struct stack_view views[SHARE_RECORDS]; /* each is held, or has no event */
	struct unwind_result results[SHARE_RECORDS];
	VEC(struct unwind_frame) frames;
};

struct reader_thread {
	struct readers *readers;
	struct walker *walker;
	pthread_t thread;
};

struct readers {
	VEC(struct reader_thread) threads;
	struct share *shares;
	size_t slot_count;
	const struct share *share; /* with the record at hand; or NULL */
	size_t index;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t offered, claimed; /* counts of shares */
	bool is_stopping;
};

static struct share *claim(struct readers *readers, bool waits)
{
	WHILE_LOCKED(&readers->lock);

	while (waits && readers->claimed == readers->offered && !readers->is_stopping)
		pthread_cond_wait(&readers->changed, &readers->lock);
	if (readers->claimed == readers->offered)
		return NULL;
	return &readers->shares[readers->claimed++ % readers->slot_count];
}

static void walk_share(struct walker *walker, struct share *share)
{
	share->frames.count = 0;
	for (size_t i = 0; i < SHARE_RECORDS; i++) {
		struct unwind_result *result = &share->results[i];

		*result = (struct unwind_result){ 0 };
		if (share->views[i].event)
			*result = walker_walk(walker, &share->views[i]);
		vec_append(&share->frames, result->frames, result->frame_count);
	}
	for (size_t i = 0, first = 0; i < SHARE_RECORDS; first += share->results[i++].frame_count)
		share->results[i].frames = share->frames.items + first;
	atomic_store_explicit(&share->is_walked, true, memory_order_release);
}

static void *read_ahead(void *context)
{
	struct reader_thread *reader = context;

	for (struct share *share; (share = claim(reader->readers, true));)
		walk_share(reader->walker, share);
	return NULL;
}

struct readers *readers_create(struct collector *collector, size_t count)
{
	if (count < 2)
		return NULL;
	struct readers *readers =
		NEW(struct readers, .slot_count = count * SHARE_SLOTS_PER_READER,
		    .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER);

	readers->shares = xcalloc(readers->slot_count, sizeof(*readers->shares));
	vec_extend(&readers->threads, count - 1);
	vec_for_each(reader, &readers->threads) {
		*reader = (struct reader_thread){ readers, walker_create(collector, false) };
		error_warn(thread_start(&reader->thread, "reader", read_ahead, reader));
	}
	return readers;
}

static void offer(struct readers *readers, size_t count, bool is_stopping)
{
	WHILE_LOCKED(&readers->lock);

	readers->offered += count;
	readers->is_stopping = is_stopping;
	if (is_stopping)
		pthread_cond_broadcast(&readers->changed);
	else
		pthread_cond_signal(&readers->changed);
}

void readers_destroy(struct readers *readers)
{
	if (!readers)
		return;
	offer(readers, 0, true);
	vec_for_each(reader, &readers->threads)
		thread_join(reader->thread);
	for (size_t i = 0; i < readers->slot_count; i++)
		vec_free(&readers->shares[i].frames);
	vec_free(&readers->threads);
	free(readers->shares);
	free(readers);
}

static void prepare(const struct collector *collector, struct share *share,
		    const struct record *records, size_t count)
{
	atomic_store_explicit(&share->is_walked, false, memory_order_relaxed);
	for (size_t i = 0; i < SHARE_RECORDS; i++) {
		const struct stack_event *event =
			i < count ? own_user_stack(records[i].event) : NULL;
		const struct process *process =
			event ? find_process(collector, event->header.pid) : NULL;

		share->views[i] = (struct stack_view){ 0 };
		if (process && !process->image->first_step) {
			share->views[i] = stack_view_of(process->image, event);
			stack_view_hold(&share->views[i]);
		}
	}
}

/* Rather than wait for a share, this thread walks the next that nobody has taken. */
static void use(struct readers *readers, struct collector *collector, struct share *share,
		const struct record *records, size_t count)
{
	while (!atomic_load_explicit(&share->is_walked, memory_order_acquire)) {
		struct share *other = claim(readers, false);

		if (other)
			walk_share(collector->walker, other);
		else
			sched_yield();
	}
	readers->share = share;
	for (size_t i = 0; i < MIN(count, SHARE_RECORDS); i++) {
		readers->index = i;
		collector_handle(collector, records[i].event, records[i].size_bytes);
		stack_view_release(&share->views[i]);
	}
	readers->share = NULL;
}

void readers_handle_batch(struct readers *readers, struct collector *collector,
			  const struct record *records, size_t count)
{
	if (!readers || count < SMALLEST_SHARED_BATCH) {
		for (size_t i = 0; i < count; i++)
			collector_handle(collector, records[i].event, records[i].size_bytes);
		return;
	}
	uint64_t slot = readers->offered;

	for (size_t used = 0, prepared = 0; used < count; used += SHARE_RECORDS, slot++) {
		for (; prepared < MIN(count, used + readers->slot_count * SHARE_RECORDS);
		     prepared += SHARE_RECORDS) {
			prepare(collector, &readers->shares[readers->offered % readers->slot_count],
				records + prepared, count - prepared);
			offer(readers, 1, false);
		}
		use(readers, collector, &readers->shares[slot % readers->slot_count],
		    records + used, count - used);
	}
}

bool readers_result(const struct readers *readers, const struct stack_view *view,
		    struct unwind_result *result)
{
	if (!readers || !readers->share)
		return false;
	const struct stack_view *used = &readers->share->views[readers->index];

	*result = readers->share->results[readers->index];
	return used->event == view->event && used->space == view->space && used->jit == view->jit &&
	       used->attached == view->attached &&
	       used->initial_stack_pointer == view->initial_stack_pointer &&
	       used->is_in_doubt == view->is_in_doubt;
}
