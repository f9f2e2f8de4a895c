#include "report/tally.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/call_tree.h"

static void find_functions(struct tally *tally)
{
	const struct profile *profile = tally->profile;
	AUTO_FREE uint32_t *function_of_func = xcalloc(profile->funcs.count, sizeof(uint32_t));

	for (uint32_t i = 0; i < profile->funcs.count; i++) {
		const struct profile_func *func = profile_func(profile, i);
		struct function function = { func->name, profile_func_library(profile, func) };

		function_of_func[i] = table_intern(&tally->functions, &function, NULL);
	}
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_frame *frame = profile_leaf(profile, stack);

		tally->function_of_stack[stack] = function_of_func[frame->func];
		tally->category_of_stack[stack] = frame->category;
	}
	tally->is_notice = xcalloc(tally->functions.count, sizeof(bool));
	for (uint32_t i = 0; i < tally->functions.count; i++)
		tally->is_notice[i] =
			text_starts_with(tally_function_name(tally, i), FRAME_INCOMPLETE_PREFIX);
}

void tally_init(struct tally *tally, const struct profile *profile)
{
	*tally = (struct tally){
		.profile = profile,
		.stacks = xcalloc(profile->stacks.count, sizeof(struct cost)),
		.threads = xcalloc(profile->threads.count, sizeof(struct task_usage)),
		.functions = TABLE_INIT(struct function, struct function),
		.function_of_stack = xcalloc(profile->stacks.count, sizeof(uint32_t)),
		.category_of_stack = xcalloc(profile->stacks.count, sizeof(uint8_t)),
		.depth_first = xcalloc(profile->stacks.count, sizeof(uint32_t)),
		.subtree_sizes = call_tree_sizes(profile),
	};
	AUTO_FREE uint32_t *places = call_tree_places(profile, tally->subtree_sizes, NULL);

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++)
		tally->depth_first[places[stack]] = stack;
	find_functions(tally);
	tally_recount(tally, INT64_MIN, INT64_MAX);
}

void tally_deinit(struct tally *tally)
{
	free(tally->stacks);
	free(tally->threads);
	table_deinit(&tally->functions);
	free(tally->function_of_stack);
	free(tally->category_of_stack);
	free(tally->is_notice);
	free(tally->depth_first);
	free(tally->subtree_sizes);
	free(tally->end_of_wait);
}

struct series_total *total_each_series(const struct profile *profile)
{
	struct series_total *totals = xcalloc(profile->series.count, sizeof(*totals));

	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples) {
			if (thread->is_cpu_track || sample->stack == NO_INDEX)
				continue;
			totals[sample->series].value += sample->value;
			totals[sample->series].samples += sample->count;
		}
	return totals;
}

static struct task_usage count_thread(struct tally *tally, const struct sample_vec *samples,
				      int64_t from_ns, int64_t to_ns)
{
	struct task_usage usage = { 0 };

	vec_for_each(sample, samples) {
		if (sample->time_ns < from_ns || sample->time_ns >= to_ns)
			continue;
		struct weight weight = sample_weight(tally, sample);

		/* The first row's CPU time was used before it, and clients ignore it too. */
		usage.cpu_ns += sample == samples->items ? 0 : sample->cpu_ns;
		weight_add(&usage.weight, weight);
		if (sample->stack == NO_INDEX)
			continue;
		bool is_moved = tally->end_of_wait && sample->series == SERIES_WAIT;
		uint32_t stack = is_moved ? tally->end_of_wait[sample->stack] : sample->stack;

		weight_add(&tally->stacks[stack].self, weight);
	}
	tally->cpu_ns += usage.cpu_ns;
	return usage;
}

void tally_recount(struct tally *tally, int64_t from_ns, int64_t to_ns)
{
	const struct profile *profile = tally->profile;

	memset(tally->stacks, 0, profile->stacks.count * sizeof(*tally->stacks));
	tally->sum = (struct weight){ 0 };
	tally->cpu_ns = 0;
	vec_for_each(thread, &profile->threads)
		if (!thread->is_cpu_track)
			tally->threads[thread - profile->threads.items] =
				count_thread(tally, &thread->samples, from_ns, to_ns);
	for (uint32_t stack = profile->stacks.count; stack--;) {
		uint32_t parent = profile_stack(profile, stack)->parent;
		struct cost *cost = &tally->stacks[stack];

		weight_add(&cost->total, cost->self);
		weight_add(parent == NO_INDEX ? &tally->sum : &tally->stacks[parent].total,
			   cost->total);
	}
}

struct cost *tally_groups(const struct tally *tally, const uint32_t *group_of_stack,
			  uint32_t group_count)
{
	struct cost *costs = xcalloc(group_count, sizeof(*costs));
	/* Where, in depth-first order, the subtree ends that the group's total last took in. */
	AUTO_FREE uint32_t *counted_until = xcalloc(group_count, sizeof(uint32_t));

	for (uint32_t place = 0; place < tally->profile->stacks.count; place++) {
		uint32_t stack = tally->depth_first[place], group = group_of_stack[stack];

		if (group == NO_INDEX)
			continue;
		weight_add(&costs[group].self, tally->stacks[stack].self);
		if (place < counted_until[group])
			continue;
		weight_add(&costs[group].total, tally->stacks[stack].total);
		counted_until[group] = place + tally->subtree_sizes[stack];
	}
	return costs;
}

static struct function function_at(const struct tally *tally, uint32_t function)
{
	if (function == NO_INDEX)
		return (struct function){ NO_INDEX, NO_INDEX };
	return *(const struct function *)table_row(&tally->functions, function);
}

const char *tally_function_name(const struct tally *tally, uint32_t function)
{
	return profile_string(tally->profile, function_at(tally, function).name);
}

const char *tally_function_library(const struct tally *tally, uint32_t function)
{
	const char *path = profile_string(tally->profile, function_at(tally, function).library);
	const char *last = path ? strrchr(path, '/') : NULL;
	const char *before = last ? memrchr(path, '/', last - path) : NULL;

	return before ? before + 1 : path;
}

static bool is_hex_after(const char *name, const char *prefix)
{
	if (!text_starts_with(name, prefix))
		return false;
	name += strlen(prefix);
	return *name && !name[strspn(name, "0123456789abcdef")];
}

bool is_made_up_name(const char *name)
{
	return is_hex_after(name, "fun_") || is_hex_after(name, "0x");
}

double ns_to_ms(double ns)
{
	return ns / NS_PER_MS;
}

double unrecorded_ms(const struct profile *profile)
{
	double total_ns = 0;

	vec_for_each(gap, &profile->gaps)
		total_ns += gap->end_ns - gap->start_ns;
	return ns_to_ms(total_ns);
}

double weight_to_amount(const struct profile *profile, double weight)
{
	return series_is_time(profile->measure) ? weight_to_ms(profile, weight) : weight;
}

double weight_to_ms(const struct profile *profile, double weight)
{
	return ns_to_ms(weight * profile->interval_ns);
}
