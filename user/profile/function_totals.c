#include "profile/function_totals.h"

#include "profile/measure.h"
#include "profile/row_copier.h"

struct total_key {
	uint32_t process;
	string_id name; /* none for all samples */
	uint32_t series;
};

struct total {
	struct total_key key;
	uint64_t value;
	const struct profile_sample *last; /* a function counts once, however deep it recurses */
};

static void count(struct table *totals, struct total_key key, const struct profile_sample *sample)
{
	struct total *total = table_add(totals, &key, NULL);

	if (total->last != sample)
		total->value += sample->value;
	total->last = sample;
}

static void count_sample(struct table *totals, const struct profile *profile, uint32_t process,
			 const struct profile_sample *sample)
{
	count(totals, (struct total_key){ process, NO_INDEX, sample->series }, sample);
	for (uint32_t stack = sample->stack; stack != NO_INDEX;
	     stack = profile_stack(profile, stack)->parent) {
		string_id name = profile_func(profile, profile_leaf(profile, stack)->func)->name;

		if (!profile_string_is(profile, name, EVERY_FUNCTION))
			count(totals, (struct total_key){ process, name, sample->series }, sample);
	}
}

static void note_keys(struct profile *result, const struct profile *totals, uint32_t set)
{
	attributes_for_each(each, totals, set) {
		const char *key = profile_string(totals, each->key);

		if (!profile_fact_text(result, SAMPLE_KEYS_SECTION, key))
			profile_add_text_fact(result, SAMPLE_KEYS_SECTION, key, "");
	}
}

struct profile *profile_sum_by_function(const struct profile *totals)
{
	struct profile *result = profile_create();
	CLEANUP(table_deinit) struct table sums = TABLE_INIT(struct total_key, struct total);
	CLEANUP(row_copier_deinit) struct row_copier copier;

	row_copier_init(&copier, result, totals);
	copy_heading(&copier);
	vec_for_each(thread, &totals->threads)
		vec_for_each(sample, &thread->samples) {
			if (sample->stack != NO_INDEX && !series_is_hidden(totals, sample->series))
				count_sample(&sums, totals, thread->process, sample);
			note_keys(result, totals, sample->attributes);
		}
	vec_for_each(fact, &totals->facts)
		vec_push(&result->facts, copy_fact(&copier, *fact));
	vec_for_each(process, &totals->processes) {
		vec_push(&result->threads,
			 (struct profile_thread){ process->pid, process->identity,
						  result->processes.count, NO_INDEX, true,
						  .start_ns = NO_TIME, .end_ns = NO_TIME });
		vec_push(&result->processes, copy_process(&copier, *process));
	}
	table_for_each(struct total, sum, &sums) {
		uint32_t frame = profile_add_label_frame(
			result, profile_string(totals, sum->key.name) ?: EVERY_FUNCTION,
			CATEGORY_OTHER, 0);
		uint32_t stack =
			profile_add_stack(result, (struct profile_stack){ NO_INDEX, frame });

		vec_push(&result->threads.items[sum->key.process].samples,
			 (struct profile_sample){ result->begin_ns, sum->value, .stack = stack,
						  .series = copier.series.items[sum->key.series] });
	}
	return result;
}
