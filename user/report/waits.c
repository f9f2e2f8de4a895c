#include "report/sections.h"

#include "base/text.h"

static const struct result_column wait_columns[] = {
	{ "wait_ms", "Waiting", CELL_MS }, { "share", "%", CELL_SHARE },
	{ "reason", "Reason", CELL_TEXT }, { "thread", "Thread", CELL_TEXT },
	{ "function", NULL, CELL_TEXT },   { "call", NULL, CELL_TEXT },
	{ NULL, "Where", CELL_TEXT },
};

static const struct result_column waker_columns[] = {
	{ "blocked_ms", "Blocked", CELL_MS }, { "wakeups", "Wake-ups", CELL_INTEGER },
	{ "thread", "Thread", CELL_TEXT },    { "function", NULL, CELL_TEXT },
	{ "call", NULL, CELL_TEXT },	      { NULL, "Where", CELL_TEXT },
	{ "waker", NULL, CELL_TEXT },	      { "waker_function", NULL, CELL_TEXT },
	{ NULL, "Woken by", CELL_TEXT },
};

/*
 * Every wait ends in the same few functions of the C library and the scheduler, which tell nothing.
 * So a stack is known by the last function of the program's own, and by what that one called.
 */
struct site {
	uint32_t function, call; /* each may be none */
};

static bool is_runtime_library(const char *name)
{
	static const char *const prefixes[] = {
		"libc.", "libc-", "libpthread", "ld-musl", "libstdc++", "libc++", "[vdso]",
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

/* What a function's name and library say of it. */
struct role {
	bool is_runtime, is_scheduler;
};

static struct site site_after(const struct tally *tally, const struct role *roles, struct site site,
			      uint32_t stack)
{
	uint32_t function = tally->function_of_stack[stack];
	uint8_t category = tally->category_of_stack[stack];

	if (category == CATEGORY_IDLE || category == CATEGORY_LABEL || tally->is_notice[function])
		return site;
	if (category != CATEGORY_KERNEL && !roles[function].is_runtime)
		return (struct site){ function, NO_INDEX };
	/* A kernel thread has no function of its own: its last before the scheduler stands in. */
	if (site.function == NO_INDEX ? !roles[function].is_scheduler : site.call == NO_INDEX)
		site.call = function;
	return site;
}

static struct site site_of(const struct site *sites, uint32_t stack)
{
	return stack == NO_INDEX ? (struct site){ NO_INDEX, NO_INDEX } : sites[stack];
}

static struct site *find_sites(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct site *sites = xcalloc(profile->stacks.count, sizeof(*sites));
	AUTO_FREE struct role *roles = xcalloc(tally->functions.count, sizeof(*roles));

	for (uint32_t i = 0; i < tally->functions.count; i++) {
		roles[i].is_runtime = is_runtime_library(tally_function_library(tally, i));
		roles[i].is_scheduler = strstr(tally_function_name(tally, i), "schedule");
	}
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++)
		sites[stack] = site_after(
			tally, roles, site_of(sites, profile_stack(profile, stack)->parent), stack);
	return sites;
}

static const char *joined(struct result_table *table, const char *first, const char *between,
			  const char *second)
{
	return first && second ? result_format(table, "%s%s%s", first, between, second)
			       : first ?: second;
}

static void add_site(struct result_table *table, const struct tally *tally, struct site site)
{
	const char *function = tally_function_name(tally, site.function);
	const char *call = tally_function_name(tally, site.call);

	result_add(table, TEXT(function), TEXT(call), TEXT(joined(table, function, " > ", call)));
}

struct wait_key {
	string_id thread;
	uint32_t reason; /* the Idle function */
	struct site site;
};

struct wait {
	struct wait_key key;
	double weight;
};

static const char *without_brackets(struct result_table *table, const char *name)
{
	if (*name != '[' || !text_ends_with(name, "]"))
		return name;
	return result_format(table, "%.*s", (int)strlen(name) - 2, name + 1);
}

struct result_table top_waits(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("waits", "Waits", wait_columns);
	CLEANUP(table_deinit) struct table waits = TABLE_INIT(struct wait_key, struct wait);

	if (!tally->sum.wait)
		return table;
	AUTO_FREE struct site *sites = find_sites(tally);

	vec_for_each(thread, &profile->threads) {
		vec_for_each(sample, &thread->samples) {
			if (thread->is_cpu_track || sample->series != SERIES_WAIT || !sample->value)
				continue;
			struct wait_key key = { thread->name,
						tally->function_of_stack[sample->stack],
						sites[sample->stack] };

			((struct wait *)table_add(&waits, &key, NULL))->weight +=
				sample_weight(tally, sample).wait;
		}
	}
	table_for_each(struct wait, wait, &waits) {
		result_add(&table, NUMBER(weight_to_ms(profile, wait->weight)),
			   NUMBER(share_of(wait->weight, tally->sum.wait)),
			   TEXT(without_brackets(&table,
						 tally_function_name(tally, wait->key.reason))),
			   TEXT(profile_string(profile, wait->key.thread)));
		add_site(&table, tally, wait->key.site);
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

static string_id waker_name(const struct profile *profile, const struct profile_marker *wakeup)
{
	if (wakeup->schema == NO_INDEX)
		return NO_INDEX;
	const struct marker_schema *schema = &profile->schemas.items[wakeup->schema];

	for (size_t i = 0; i < schema->fields.count; i++)
		if (schema->fields.items[i].kind == FIELD_STRING &&
		    profile_string_is(profile, schema->fields.items[i].key, "waker"))
			return profile->marker_values.items[wakeup->first_value + i].string;
	return NO_INDEX;
}

static void count_wakeups(struct table *wakers, const struct profile *profile,
			  const struct profile_thread *thread, const struct site *sites)
{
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
			.site = site_of(sites, end ? end->blocked->stack : NO_INDEX),
			.waker = waker_name(profile, marker),
			.waker_function = site_of(sites, marker->stack).function,
		};
		struct waker *waker = table_add(wakers, &key, NULL);

		waker->wakeups++;
		if (end)
			waker->blocked_ns += (double)end->time_ns - end->blocked->start_ns;
	}
}

struct result_table top_wakers(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("wakers", "Wakers", waker_columns);
	CLEANUP(table_deinit) struct table wakers = TABLE_INIT(struct waker_key, struct waker);
	AUTO_FREE struct site *sites = NULL;

	vec_for_each(thread, &profile->threads) {
		if (thread->is_cpu_track || !thread->markers.count)
			continue;
		sites = sites ?: find_sites(tally);
		count_wakeups(&wakers, profile, thread, sites);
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
