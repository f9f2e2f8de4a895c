#include "settings/draft.h"

#include "abi/counter.h"
#include "base/text.h"
#include "settings/keys.h"

/* Of the 30 that a series may have, five are ours. */
#define MAX_PUSH_LABELS 25

static const char *const selectors[] = { "pids", "names", "cgroups" };

struct error *draft_blame(struct draft *draft, const struct setting *setting, struct error *error)
{
	const struct origin *origin = draft_origin(draft, setting);

	if (origin->is_flag)
		return setting->flag ? error_wrap(error, "--%s", setting->flag)
				     : error_wrap(error, "the command");
	return error_wrap(error, "%s:%u: %s", draft->settings->file, origin->line, setting->key);
}

static bool is_empty(const struct draft *draft, const struct setting *setting)
{
	CLEANUP(string_vec_free) struct string_vec texts = setting_spell(draft->settings, setting);

	return !texts.count;
}

static const struct setting *find_selector(const char *section, const char *selector)
{
	AUTO_FREE char *key = key_join(section, selector);

	return setting_find(key);
}

/* Between `all` and a selection, a flag wins over the file; two flags or two keys conflict. */
static struct error *reconcile_with_all(struct draft *draft, const struct setting *selector)
{
	bool all_is_flag = draft_origin(draft, setting_find("targets.all"))->is_flag;

	if (!draft->settings->targets.all || is_empty(draft, selector))
		return NULL;
	if (all_is_flag == draft_origin(draft, selector)->is_flag)
		return draft_blame(draft, selector,
				   error_usage("contradicts %s, which records every process; "
					       "remove one of them",
					       all_is_flag ? "--all" : "targets.all"));
	if (all_is_flag)
		setting_clear(draft->settings, selector);
	else
		draft->settings->targets.all = false;
	return NULL;
}

static struct error *check_exclusion(struct draft *draft, const struct setting *include,
				     const struct setting *exclude)
{
	CLEANUP(string_vec_free) struct string_vec wanted = setting_spell(draft->settings, include);
	CLEANUP(string_vec_free) struct string_vec barred = setting_spell(draft->settings, exclude);

	vec_for_each(target, &wanted)
		if (string_vec_contains(&barred, *target))
			return draft_blame(
				draft, exclude,
				error_usage("'%s' is also a target; remove one of them", *target));
	return NULL;
}

static struct error *finish_targets(struct draft *draft)
{
	struct settings *settings = draft->settings;
	bool has_target = settings->use == SETTINGS_FOR_RECORD && settings->targets.command.count;

	for (size_t i = 0; i < ARRAY_SIZE(selectors); i++) {
		const struct setting *include = find_selector("targets", selectors[i]);

		TRY(reconcile_with_all(draft, include));
		TRY(check_exclusion(draft, include,
				    find_selector("targets.exclude", selectors[i])));
		has_target |= !is_empty(draft, include);
	}
	settings->targets.all |= !has_target;
	return NULL;
}

/* The setting `key`, if it has a value, is of no use without `needed`. */
static struct error *check_needs(struct draft *draft, const char *key, const char *needed)
{
	if (is_empty(draft, setting_find(key)) || !is_empty(draft, setting_find(needed)))
		return NULL;
	return draft_blame(draft, setting_find(key),
			   error_usage("has no effect without %s", needed));
}

static int64_t number_in(const struct settings *settings, const struct setting *setting)
{
	return *(const int64_t *)((const char *)settings + setting->offset);
}

/* The same for a number, if it is not the default. */
static struct error *check_tunes(struct draft *draft, const char *key, bool is_used,
				 const char *needed)
{
	const struct setting *setting = setting_find(key);
	struct settings usual = { 0 };

	TRY(setting_parse(&usual, setting, setting->initial));
	if (is_used || number_in(draft->settings, setting) == number_in(&usual, setting))
		return NULL;
	return draft_blame(draft, setting, error_usage("has no effect without %s", needed));
}

static struct error *check_measures(struct draft *draft)
{
	const struct sampling_settings *sampling = &draft->settings->sampling;
	const struct trigger_settings *triggers = &draft->settings->continuous.triggers;

	if (triggers->heap && !triggers_watch_memory(triggers))
		return draft_blame(
			draft, setting_find("continuous.triggers.heap"),
			error_usage("has no effect without a trigger on a process's memory"));
	TRY(check_tunes(draft, "sampling.heap_interval", sampling->heap || triggers->heap,
			"sampling.heap"));
	return check_tunes(draft, "sampling.stall_threshold", sampling->responsiveness,
			   "sampling.responsiveness");
}

static struct error *check_not_empty(struct draft *draft, const char *key)
{
	if (!is_empty(draft, setting_find(key)))
		return NULL;
	return draft_blame(draft, setting_find(key),
			   error_usage("must not be empty; leave it out to get the default"));
}

/* The first of the triggers' conditions that is on, or NULL. */
static const struct setting *first_condition(const struct settings *settings)
{
	for_each_setting(setting)
		if (text_starts_with(setting->key, "continuous.triggers.") &&
		    setting->zero_is_off && number_in(settings, setting))
			return setting;
	return settings->continuous.triggers.out_of_memory
		       ? setting_find("continuous.triggers.out_of_memory")
		       : NULL;
}

static struct error *check_triggers(struct draft *draft)
{
	const struct trigger_settings *triggers = &draft->settings->continuous.triggers;
	const struct setting *condition = first_condition(draft->settings);

	if (condition && !draft->settings->continuous.store.directory && !triggers->directory)
		return draft_blame(draft, condition,
				   error_usage("there is nowhere to save its profiles; set "
					       "continuous.store.directory"));
	if (!condition && triggers_have_subjects(triggers))
		return draft_blame(
			draft,
			setting_find(triggers->services.count ? "continuous.triggers.services"
							      : "continuous.triggers.cgroups"),
			error_usage("has no effect without a condition, such as cpu: 90%%"));
	if (triggers->cpu_percent > 100 && !triggers_have_subjects(triggers))
		return draft_blame(draft, setting_find("continuous.triggers.cpu"),
				   error_usage("the whole machine is at most 100%% busy; only a "
					       "service or a cgroup counts 100%% for each CPU"));
	return check_tunes(draft, "continuous.triggers.memory_growth_period",
			   triggers->memory_growth_bytes, "continuous.triggers.memory_growth");
}

static struct error *check_page(struct draft *draft)
{
	static const char *const needed[] = { "continuous.listen_token_file",
					      "continuous.store.directory" };
	const struct listen_settings *listen = &draft->settings->continuous.listen;

	for (size_t i = 0; listen->serves_page && i < ARRAY_SIZE(needed); i++)
		if (is_empty(draft, setting_find(needed[i])))
			return draft_blame(draft, setting_find("continuous.listen_page"),
					   error_usage("needs %s", needed[i]));
	if (listen->page_hosts.count && !listen->serves_page)
		return draft_blame(draft, setting_find("continuous.listen_page_hosts"),
				   error_usage("has no effect without continuous.listen_page"));
	return NULL;
}

static struct error *check_listening(struct draft *draft)
{
	const char *certificate = "continuous.listen_certificate_file";
	const char *key = "continuous.listen_key_file";

	TRY(check_needs(draft, "continuous.listen_token_file", "continuous.listen"));
	TRY(check_needs(draft, certificate, "continuous.listen"));
	TRY(check_needs(draft, certificate, key));
	TRY(check_page(draft));
	return check_needs(draft, key, certificate);
}

struct error *draft_finish(struct draft *draft)
{
	TRY(finish_targets(draft));
	TRY(check_not_empty(draft, "output"));
	TRY(check_not_empty(draft, "continuous.control_socket"));
	if (draft->settings->continuous.push.labels.count > MAX_PUSH_LABELS)
		return draft_blame(
			draft, setting_find("continuous.push.labels"),
			error_usage("Pyroscope leaves room for only %d", MAX_PUSH_LABELS));
	TRY(check_needs(draft, "continuous.push.credentials_file", "continuous.push.url"));
	if (draft->settings->sampling.events.count > SAMPLED_EVENT_LIMIT)
		return draft_blame(
			draft, setting_find("sampling.events"),
			error_usage("at most %d can be sampled at once", SAMPLED_EVENT_LIMIT));
	TRY(check_measures(draft));
	TRY(check_listening(draft));
	return check_triggers(draft);
}

struct error *draft_check_use(struct draft *draft)
{
	if (draft->settings->use == SETTINGS_FOR_RECORD) {
		TRY(check_needs(draft, "targets.environment", "targets.command"));
		return check_needs(draft, "targets.directory", "targets.command");
	}
	for_each_setting(setting)
		if (setting->only_for == SETTINGS_FOR_RECORD &&
		    draft_origin(draft, setting)->line && !is_empty(draft, setting))
			error_warn(draft_blame(draft, setting,
					       error_usage("ignored, as it is for `record` only")));
	return NULL;
}
