#include "export/backlog.h"

#include <sys/param.h>

#include "base/units.h"

#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * NS_PER_MINUTE)
#define REFUSAL_MEMORY_NS NS_PER_HOUR

/* Uncompressed. With a parcel's own limit, these stay within Pyroscope's 4 MB a second. */
enum {
	BATCH_LIMIT_BYTES = 512 << 10,
	PACE_BYTES_PER_SECOND = 3 << 20,
	PACE_SLACK_NS = 100 * NS_PER_MS,
};

struct refusal {
	uint64_t series;
	int64_t pause_ns, resume_ns;
	bool is_under_way;
};

void backlog_init(struct backlog *backlog)
{
	*backlog = (struct backlog){ .refusals = TABLE_INIT(uint64_t, struct refusal) };
}

void backlog_deinit(struct backlog *backlog)
{
	parcels_free(&backlog->parcels);
	table_deinit(&backlog->refusals);
}

void backlog_resume(struct backlog *backlog)
{
	backlog->outage_pause_ns = backlog->resume_ns = 0;
}

void backlog_start_over(struct backlog *backlog)
{
	table_deinit(&backlog->refusals);
	backlog_resume(backlog);
}

static struct refusal *refusal_of(const struct backlog *backlog, const struct parcel *parcel)
{
	return table_find(&backlog->refusals, &parcel->series);
}

static void insert(struct backlog *backlog, size_t place, struct parcel_vec *parcels)
{
	vec_splice(&backlog->parcels, place, 0, parcels->count);
	vec_for_each(parcel, parcels) {
		backlog->parcels.items[place++] = *parcel;
		backlog->size_bytes += parcel->bytes.count;
	}
	vec_free(parcels);
}

/* Yields false, for vec_keep(). */
static bool move_out(struct backlog *backlog, const struct parcel *parcel, struct parcel_vec *to)
{
	backlog->size_bytes -= parcel->bytes.count;
	vec_push(to, *parcel);
	return false;
}

void backlog_add(struct backlog *backlog, struct parcel_vec *parcels, int64_t now_ns)
{
	for (uint32_t row = backlog->refusals.count; row--;)
		if (now_ns - ((struct refusal *)table_row(&backlog->refusals, row))->resume_ns >
		    REFUSAL_MEMORY_NS)
			table_remove(&backlog->refusals, row);
	insert(backlog, backlog->parcels.count, parcels);
}

void backlog_trim(struct backlog *backlog, size_t limit_bytes, struct parcel_vec *dropped)
{
	for (int takes_any = 0; takes_any < 2 && backlog->size_bytes > limit_bytes; takes_any++)
		vec_keep(parcel, &backlog->parcels,
			 backlog->size_bytes <= limit_bytes ||
				 !(takes_any || refusal_of(backlog, parcel)) ||
				 move_out(backlog, parcel, dropped));
}

static bool joins(const struct backlog *backlog, const struct parcel *parcel,
		  const struct parcel_vec *batch, size_t *plain_bytes)
{
	if (batch->count == exporter_of(backlog->protocol)->most_parcels || parcel->goes_alone ||
	    (batch->count && *plain_bytes + parcel->plain_bytes > BATCH_LIMIT_BYTES) ||
	    refusal_of(backlog, parcel))
		return false;
	*plain_bytes += parcel->plain_bytes;
	return true;
}

/* One that has not been refused itself comes before one that has. Null if none is due. */
static struct parcel *find_loner(struct backlog *backlog, int64_t now_ns, int64_t *retry_ns)
{
	struct parcel *due = NULL;

	vec_for_each(parcel, &backlog->parcels) {
		const struct refusal *refusal = refusal_of(backlog, parcel);

		if (!refusal)
			return parcel;
		if (!refusal->is_under_way && refusal->resume_ns > now_ns)
			*retry_ns = MIN(*retry_ns, refusal->resume_ns);
		else if (!refusal->is_under_way)
			due = due ?: parcel;
	}
	return due;
}

bool backlog_take(struct backlog *backlog, int64_t now_ns, struct batch *batch, int64_t *retry_ns)
{
	int64_t ready_ns = MAX(backlog->resume_ns, backlog->paced_ns);
	size_t plain_bytes = 0;

	*batch = (struct batch){ .taken_ns = now_ns };
	*retry_ns = now_ns < ready_ns ? ready_ns : INT64_MAX;
	if (now_ns < ready_ns ||
	    backlog->under_way >= (backlog->outage_pause_ns ? 1 : MAX_REQUESTS_AT_ONCE))
		return false;
	vec_keep(parcel, &backlog->parcels,
		 !joins(backlog, parcel, &batch->parcels, &plain_bytes) ||
			 move_out(backlog, parcel, &batch->parcels));
	if (!batch->parcels.count) {
		struct parcel *loner = find_loner(backlog, now_ns, retry_ns);

		if (!loner)
			return false;
		struct refusal *refusal = refusal_of(backlog, loner);

		if (refusal)
			refusal->is_under_way = true;
		plain_bytes = loner->plain_bytes;
		move_out(backlog, loner, &batch->parcels);
		vec_splice(&backlog->parcels, loner - backlog->parcels.items, 1, 0);
	}
	backlog->paced_ns = MAX(backlog->paced_ns, now_ns - PACE_SLACK_NS) +
			    (int64_t)plain_bytes * NS_PER_SECOND / PACE_BYTES_PER_SECOND;
	backlog->under_way++;
	return true;
}

/* Doubles `*pause_ns`, and yields its end: by chance, so that a fleet does not return at once. */
static int64_t lengthen(int64_t *pause_ns, int64_t asked_ns, int64_t now_ns)
{
	*pause_ns = *pause_ns ? MIN(2 * *pause_ns, LONGEST_PAUSE_NS) : FIRST_PAUSE_NS;
	return now_ns + MAX(MIN(asked_ns, LONGEST_PAUSE_NS),
			    *pause_ns - arc4random_uniform(*pause_ns / NS_PER_MS / 4) * NS_PER_MS);
}

static void pause_all(struct backlog *backlog, int64_t resume_ns, int64_t now_ns)
{
	backlog->paused_ns = now_ns;
	backlog->resume_ns = MAX(backlog->resume_ns, resume_ns);
}

static void note_refusal(struct backlog *backlog, uint64_t series, enum push_outcome outcome,
			 int64_t asked_ns, int64_t now_ns)
{
	bool is_new;
	struct refusal *refusal = table_add(&backlog->refusals, &series, &is_new);

	refusal->resume_ns =
		outcome == PUSH_LIMITED ? lengthen(&refusal->pause_ns, asked_ns, now_ns) : now_ns;
	/* The limit may be on every series, and then each should not be tried in a rush. */
	if (outcome == PUSH_LIMITED && is_new)
		pause_all(backlog, now_ns + FIRST_PAUSE_NS, now_ns);
}

void backlog_settle(struct backlog *backlog, struct batch *batch, enum push_outcome outcome,
		    int64_t asked_pause_ns, int64_t now_ns)
{
	struct parcel_vec *parcels = &batch->parcels;
	uint64_t series = parcels->items[0].series;
	uint32_t row = parcels->count == 1 ? table_index(&backlog->refusals, &series) : NO_INDEX;
	bool is_refused = outcome == PUSH_LIMITED || outcome == PUSH_INVALID;
	bool goes_again = outcome == PUSH_OUTAGE || outcome == PUSH_LIMITED ||
			  (is_refused && parcels->count > 1);

	backlog->under_way--;
	if (row != NO_INDEX && outcome == PUSH_TAKEN)
		table_remove(&backlog->refusals, row);
	else if (row != NO_INDEX)
		((struct refusal *)table_row(&backlog->refusals, row))->is_under_way = false;
	/* Requests that were under way together tell of one failure. */
	if (outcome != PUSH_OUTAGE)
		backlog->outage_pause_ns = 0;
	else if (batch->taken_ns >= backlog->paused_ns)
		pause_all(backlog, lengthen(&backlog->outage_pause_ns, asked_pause_ns, now_ns),
			  now_ns);
	if (is_refused && parcels->count == 1)
		note_refusal(backlog, series, outcome, asked_pause_ns, now_ns);
	else if (outcome == PUSH_LIMITED)
		pause_all(backlog, lengthen(&(int64_t){ 0 }, asked_pause_ns, now_ns), now_ns);
	vec_for_each(parcel, parcels)
		parcel->goes_alone |= is_refused;
	if (goes_again)
		insert(backlog, 0, parcels);
}
