#include "profile/advice.h"

#define LIST_START " (pids"

enum {
	/* Advice for more processes than this is for all. */
	LISTED_PID_LIMIT = 64
};

static struct u32_vec listed_pids(const char *label)
{
	struct u32_vec pids = { 0 };
	char *at = strstr(label, LIST_START);

	for (at = at ? at + strlen(LIST_START) : NULL;
	     at && *at == ' ' && pids.count <= LISTED_PID_LIMIT;)
		vec_push(&pids, strtoul(at, &at, 10));
	return pids;
}

static void relabel(struct profile *profile, struct profile_fact *advice,
		    const struct u32_vec *pids)
{
	const char *old = profile_string(profile, advice->label);
	AUTO_FREE char *label = xstrndup(old, (strstr(old, LIST_START) ?: strchr(old, '\0')) - old);

	for (size_t i = 0; i < pids->count && pids->count <= LISTED_PID_LIMIT; i++) {
		AUTO_FREE char *shorter = label;

		label = xasprintf("%s%s %u%s", shorter, i ? "" : LIST_START, pids->items[i],
				  i + 1 == pids->count ? ")" : "");
	}
	advice->label = profile_intern(profile, label);
}

static bool has_pid(const struct u32_vec *pids, uint32_t pid)
{
	vec_for_each(each, pids)
		if (*each == pid)
			return true;
	return false;
}

/* No pids at all stand for every process, on either side. */
static void widen(struct profile *profile, struct profile_fact *advice, const struct u32_vec *more)
{
	CLEANUP(vec_free) struct u32_vec pids = listed_pids(profile_string(profile, advice->label));
	size_t old_count = pids.count;

	vec_for_each(pid, more)
		if (old_count && !has_pid(&pids, *pid))
			vec_push(&pids, *pid);
	if (!more->count)
		pids.count = 0;
	if (pids.count != old_count)
		relabel(profile, advice, &pids);
}

void profile_advise(struct profile *profile, const char *topic, const char *text, uint32_t pid)
{
	const struct u32_vec one = { .items = &pid, .count = pid != 0 };
	string_id id = profile_intern(profile, text);
	size_t earlier = 0;

	vec_for_each(fact, &profile->facts) {
		if (fact->text == id) {
			widen(profile, fact, &one);
			return;
		}
		earlier += profile_string_is(profile, fact->section, ADVICE_SECTION);
	}
	AUTO_FREE char *label = xasprintf("%zu. %s", earlier + 1, topic);

	profile_add_text_fact(profile, ADVICE_SECTION, label, text);
	relabel(profile, vec_last(&profile->facts), &one);
}

void advice_absorb(struct profile *profile, struct profile_fact *advice, string_id other_label)
{
	CLEANUP(vec_free) struct u32_vec more = listed_pids(profile_string(profile, other_label));

	widen(profile, advice, &more);
}

/* A pid that the profile does not have may be that of a process that was merged into another. */
static bool is_dropped(const struct profile *profile, const bool *is_kept, uint32_t pid)
{
	bool is_known = false;

	vec_for_each(process, &profile->processes) {
		if (process->pid.number == pid && is_kept[process - profile->processes.items])
			return false;
		is_known |= process->pid.number == pid;
	}
	return is_known;
}

static bool still_applies(struct profile *profile, struct profile_fact *fact, const bool *is_kept)
{
	if (!profile_string_is(profile, fact->section, ADVICE_SECTION))
		return true;
	CLEANUP(vec_free) struct u32_vec pids = listed_pids(profile_string(profile, fact->label));

	if (!pids.count)
		return true;
	vec_keep(pid, &pids, !is_dropped(profile, is_kept, *pid));
	relabel(profile, fact, &pids);
	return pids.count;
}

void advice_follow_threads(struct profile *profile)
{
	AUTO_FREE bool *is_kept = xcalloc(profile->processes.count, sizeof(bool));

	vec_for_each(thread, &profile->threads)
		if (thread->process != NO_INDEX)
			is_kept[thread->process] = true;
	vec_keep(fact, &profile->facts, still_applies(profile, fact, is_kept));
}
