#include "report/sections.h"

#include "base/text.h"
#include "profile/intervals.h"
#include "report/trails.h"

/* How much of a profile an idle thread spends in its one wait; it may start a little late. */
#define IDLE_SHARE 0.95

// clang-format off
#define SITE_COLUMNS \
	{ "function", NULL, CELL_TEXT }, \
	{ "call", NULL, CELL_TEXT }, \
	{ "file", NULL, CELL_TEXT }, \
	{ "line", NULL, CELL_INTEGER }, \
	{ NULL, "Where", CELL_TEXT }
// clang-format on

static const struct result_column wait_columns[] = {
	/* For a person, a runtime's own threads come last. */
	{ NULL, NULL, CELL_INTEGER },	   { "wait_ms", "Waiting", CELL_MS },
	{ "share", "%", CELL_SHARE },	   { "reason", "Reason", CELL_TEXT },
	{ "thread", "Thread", CELL_TEXT }, SITE_COLUMNS,
};

static const struct result_column idle_columns[] = {
	/* Code with lines comes first: a deadlock there must not drown in the machine's daemons. */
	{ NULL, NULL, CELL_INTEGER },		{ "wait_ms", "Waiting", CELL_MS },
	{ "threads", "Threads", CELL_INTEGER }, { "reason", "Reason", CELL_TEXT },
	{ "thread", "Such as", CELL_TEXT },	SITE_COLUMNS,
};

static const struct result_column waker_columns[] = {
	{ "blocked_ms", "Blocked", CELL_MS }, { "wakeups", "Wake-ups", CELL_INTEGER },
	{ "thread", "Thread", CELL_TEXT },    SITE_COLUMNS,
	{ "waker", NULL, CELL_TEXT },	      { "waker_function", NULL, CELL_TEXT },
	{ NULL, "Woken by", CELL_TEXT },
};

/* A trail by its functions and its line. */
struct site {
	uint32_t function, call, source; /* each may be none */
	uint32_t line, origin;
};

#define NO_SITE ((struct site){ NO_INDEX, NO_INDEX, NO_INDEX })

static struct site site_of(const struct tally *tally, const struct trail *trails, uint32_t stack)
{
	struct site site = NO_SITE;

	if (stack != NO_INDEX && trails[stack].call != NO_INDEX)
		site.call = tally->function_of_stack[trails[stack].call];
	if (stack == NO_INDEX || trails[stack].place == NO_INDEX)
		return site;
	const struct profile_frame *frame = profile_leaf(tally->profile, trails[stack].place);

	site.function = tally->function_of_stack[trails[stack].place];
	site.source = frame->line ? profile_func(tally->profile, frame->func)->source : NO_INDEX;
	site.line = site.source == NO_INDEX ? 0 : frame->line;
	site.origin = trails[stack].origin.origin;
	return site;
}

static const char *joined(struct result_table *table, const char *first, const char *between,
			  const char *second)
{
	return first && second ? result_format(table, "%s%s%s", first, between, second)
			       : first ?: second;
}

static void add_site(struct result_table *table, const struct tally *tally, struct site site)
{
	const struct profile *profile = tally->profile;
	const char *function = tally_function_name(tally, site.function), *place = function;
	const char *call = tally_function_name(tally, site.call), *file = NULL;

	if (site.line) {
		file = profile_string(profile, profile_source(profile, site.source)->filename);
		place = result_format(table, "%s (%s:%u)", function, basename(file), site.line);
	}
	result_add(table, TEXT(function), TEXT(call), TEXT(file),
		   NUMBER(site.line ?: __builtin_nan("")), TEXT(joined(table, place, " > ", call)));
}

struct wait_key {
	string_id thread;
	uint32_t reason; /* the Idle function */
	struct site site;
};

struct wait {
	struct wait_key key;
	double weight;
	/* Of the idle threads, whose key has no name: how many wait here, and the first. */
	uint32_t thread_count;
	string_id example;
};

static const char *without_brackets(struct result_table *table, const char *name)
{
	if (*name != '[' || !text_ends_with(name, "]"))
		return name;
	return result_format(table, "%.*s", (int)strlen(name) - 2, name + 1);
}

static bool is_wait(const struct profile_sample *sample)
{
	return sample->series == SERIES_WAIT && sample->value && sample->stack != NO_INDEX;
}

/* If the thread has no sample on a CPU and blocked in one place throughout, gives that wait. */
static bool find_idle_wait(const struct tally *tally, const struct trail *trails,
			   const struct profile_thread *thread, struct wait *wait)
{
	const struct profile *profile = tally->profile;

	*wait = (struct wait){ .example = thread->name };
	if (tally->threads[thread - profile->threads.items].weight.measured)
		return false;
	vec_for_each(sample, &thread->samples) {
		if (!is_wait(sample) || is_for_cpu(tally, tally->function_of_stack[sample->stack]))
			continue;
		struct wait_key key = { NO_INDEX, tally->function_of_stack[sample->stack],
					site_of(tally, trails, sample->stack) };

		if (wait->weight && memcmp(&key, &wait->key, sizeof(key)) != 0)
			return false;
		wait->key = key;
		wait->weight += sample_weight(tally, sample).wait;
	}
	return wait->weight &&
	       weight_to_ms(profile, wait->weight) >=
		       IDLE_SHARE * (ns_to_ms((double)profile->end_ns - profile->begin_ns) -
				     unrecorded_ms(profile));
}

static void count_waits(struct table *waits, const struct inquiry *inquiry,
			const struct trail *trails, const struct profile_thread *thread)
{
	const struct tally *tally = inquiry->tally;
	bool is_brief = !inquiry->style->as_json;
	bool is_idle = is_brief && find_idle_wait(tally, trails, thread, &(struct wait){ 0 });

	vec_for_each(sample, &thread->samples) {
		if (!is_wait(sample))
			continue;
		struct wait_key key = { thread->name, tally->function_of_stack[sample->stack],
					site_of(tally, trails, sample->stack) };

		/* Where a thread lost its CPU is chance. */
		if (is_for_cpu(tally, key.reason))
			key.site = is_brief ? NO_SITE
					    : (struct site){ key.site.function, key.site.call,
							     NO_INDEX };
		else if (is_idle)
			continue;
		((struct wait *)table_add(waits, &key, NULL))->weight +=
			sample_weight(tally, sample).wait;
	}
}

static const char *reason_of(struct result_table *table, const struct tally *tally,
			     const struct wait *wait)
{
	return without_brackets(table, tally_function_name(tally, wait->key.reason));
}

struct result_table top_waits(const struct inquiry *inquiry)
{
	const struct tally *tally = inquiry->tally;
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("waits", "Waits", wait_columns);
	CLEANUP(table_deinit) struct table waits = TABLE_INIT(struct wait_key, struct wait);

	if (!tally->sum.wait)
		return table;
	AUTO_FREE struct trail *trails = find_trails(tally, &inquiry->origins);

	vec_for_each(thread, &profile->threads)
		if (!thread->is_cpu_track)
			count_waits(&waits, inquiry, trails, thread);
	table_for_each(struct wait, wait, &waits) {
		result_add(
			&table,
			NUMBER(inquiry->style->as_json || wait->key.site.origin != ORIGIN_LANGUAGE),
			NUMBER(weight_to_ms(profile, wait->weight)),
			NUMBER(share_of(wait->weight, tally->sum.wait)),
			TEXT(reason_of(&table, tally, wait)),
			TEXT(profile_string(profile, wait->key.thread)));
		add_site(&table, tally, wait->key.site);
	}
	table.note = inquiry->origins.unseen_waits;
	return table;
}

struct result_table idle_threads(const struct inquiry *inquiry)
{
	const struct tally *tally = inquiry->tally;
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT(
		"idle", "Threads that waited in one place throughout", idle_columns);
	CLEANUP(table_deinit) struct table waits = TABLE_INIT(struct wait_key, struct wait);
	AUTO_FREE struct trail *trails =
		tally->sum.wait ? find_trails(tally, &inquiry->origins) : NULL;

	vec_for_each(thread, &profile->threads) {
		struct wait own;

		if (!trails || thread->is_cpu_track || !find_idle_wait(tally, trails, thread, &own))
			continue;
		struct wait *wait = table_add(&waits, &own.key, NULL);

		wait->weight += own.weight;
		if (!wait->thread_count++)
			wait->example = own.example;
	}
	table_for_each(struct wait, wait, &waits) {
		struct site site = wait->key.site;

		result_add(&table, NUMBER(site.line ? site.origin : 0),
			   NUMBER(weight_to_ms(profile, wait->weight)), NUMBER(wait->thread_count),
			   TEXT(reason_of(&table, tally, wait)),
			   TEXT(profile_string(profile, wait->example)));
		add_site(&table, tally, site);
	}
	return table;
}

struct waker_key {
	string_id thread;
	struct site site;
	string_id waker;
	uint32_t waker_function;
};

struct waker {
	struct waker_key key;
	uint64_t wakeups;
	double blocked_ns;
};

/* A `Wakeup` comes at the very time that its `Blocked` ends. */
struct block_end {
	int64_t time_ns;
	const struct profile_marker *blocked;
};

static bool is_marker(const struct profile *profile, const struct profile_marker *marker,
		      enum marker_phase phase, const char *name)
{
	return marker->phase == phase && profile_string_is(profile, marker->name, name);
}

static void count_wakeups(struct table *wakers, const struct tally *tally,
			  const struct profile_thread *thread, const struct trail *trails)
{
	const struct profile *profile = tally->profile;
	CLEANUP(table_deinit) struct table ends = TABLE_INIT(int64_t, struct block_end);

	vec_for_each(marker, &thread->markers)
		if (is_marker(profile, marker, MARKER_INTERVAL, "Blocked"))
			((struct block_end *)table_add(&ends, &marker->end_ns, NULL))->blocked =
				marker;
	vec_for_each(marker, &thread->markers) {
		if (!is_marker(profile, marker, MARKER_INSTANT, "Wakeup"))
			continue;
		const struct block_end *end = table_find(&ends, &marker->start_ns);
		struct waker_key key = {
			.thread = thread->name,
			.site = site_of(tally, trails, end ? end->blocked->stack : NO_INDEX),
			.waker = marker_text(profile, marker, "waker"),
			.waker_function = site_of(tally, trails, marker->stack).function,
		};
		struct waker *waker = table_add(wakers, &key, NULL);

		waker->wakeups++;
		if (end)
			waker->blocked_ns += (double)end->time_ns - end->blocked->start_ns;
	}
}

struct result_table top_wakers(const struct inquiry *inquiry)
{
	const struct tally *tally = inquiry->tally;
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("wakers", "Wakers", waker_columns);
	CLEANUP(table_deinit) struct table wakers = TABLE_INIT(struct waker_key, struct waker);
	AUTO_FREE struct trail *trails = NULL;

	vec_for_each(thread, &profile->threads) {
		if (thread->is_cpu_track || !thread->markers.count)
			continue;
		trails = trails ?: find_trails(tally, &inquiry->origins);
		count_wakeups(&wakers, tally, thread, trails);
	}
	table_for_each(struct waker, waker, &wakers) {
		const char *name = profile_string(profile, waker->key.waker);
		const char *function = tally_function_name(tally, waker->key.waker_function);

		result_add(&table, NUMBER(ns_to_ms(waker->blocked_ns)), NUMBER(waker->wakeups),
			   TEXT(profile_string(profile, waker->key.thread)));
		add_site(&table, tally, waker->key.site);
		result_add(&table, TEXT(name), TEXT(function),
			   TEXT(joined(&table, name, " in ", function)));
	}
	return table;
}
