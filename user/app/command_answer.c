/*
 * `plumbline answer QUESTION`: what `open` and the daemon run for each request of the built-in
 * page. It takes the flags of `report`, and so gives its figures. It is not for people, and not in
 * --help.
 */
#include "app/command.h"
#include "app/filter_options.h"
#include "app/report_source.h"
#include "app/stored_option.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "format/format.h"
#include "profile/attributes.h"
#include "report/diff_page.h"
#include "report/page_answers.h"
#include "report/recorded_code.h"
#include "serve/asker.h"

#define FINEST_STEP_NS (100 * NS_PER_MS)

struct question {
	struct report_source source;
	const char *name, *trigger_directory;
	const char *old_from, *old_to, *threshold, *group_key, *steps, *format, *file;
	bool is_absolute;
	struct symbol_request symbols; /* for finding source files; names stay as recorded */
	struct profile *profiles[SIDE_COUNT];
	struct string_vec texts;
	struct sink sink;
};

static const struct argp_option options[] = {
	{ "triggers", STORED_IN(struct question, trigger_directory), "DIR" },
	{ "old-from", STORED_IN(struct question, old_from), "TIME" },
	{ "old-to", STORED_IN(struct question, old_to), "TIME" },
	{ "threshold", STORED_IN(struct question, threshold), "PERCENT" },
	{ "absolute", STORED_IN(struct question, is_absolute) },
	{ "group-by", STORED_IN(struct question, group_key), "KEY" },
	{ "steps", STORED_IN(struct question, steps), "COUNT" },
	{ "format", STORED_IN(struct question, format), "EXTENSION" },
	{ "file", STORED_IN(struct question, file), "SOURCE" },
	{ 0 },
};

static void question_deinit(struct question *question)
{
	report_source_deinit(&question->source);
	symbol_request_deinit(&question->symbols);
	for (int side = 0; side < SIDE_COUNT; side++)
		profile_destroy(question->profiles[side]);
	string_vec_free(&question->texts);
	sink_close(&question->sink);
}

static const char *keep(struct question *question, char *text)
{
	vec_push(&question->texts, text);
	return text;
}

/* The words after the question's name only name the profiles, which are open already. */
static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct question *question = state->input;
	struct report_source *source = &question->source;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &source->store;
		state->child_inputs[1] = &source->filter;
		state->child_inputs[2] = &question->symbols;
	} else if (key == ARGP_KEY_ARG && !question->name) {
		question->name = value;
	} else if (key == ARGP_KEY_ARG && source->name_count < ASKER_MAX_FILES) {
		source->paths[source->name_count] =
			keep(question, xasprintf("/proc/self/fd/%zu",
						 ASKER_FIRST_FILE_FD + source->name_count));
		source->names[source->name_count++] = value;
	} else {
		return store_option(key, value, state);
	}
	return 0;
}

static struct error *prepare(struct question *question)
{
	struct report_source *source = &question->source;
	struct store_request *store = &source->store;

	if (!question->old_from && !question->old_to)
		return report_source_prepare(source, source->name_count == SIDE_COUNT);
	if (source->name_count == SIDE_COUNT)
		return error_usage("two files are compared, so ranges cannot be");
	source->name_count = SIDE_COUNT;
	source->names[NEW] = source->names[OLD];
	source->paths[NEW] = source->paths[OLD];
	if (store->directory) {
		source->names[OLD] = keep(question, xasprintf("%s..%s", question->old_from ?: "",
							      question->old_to ?: ""));
		source->names[NEW] = keep(question, xasprintf("%s..%s", TAKE(store->from) ?: "",
							      TAKE(store->to) ?: ""));
	}
	return report_source_prepare(source, true);
}

static struct error *load_part(struct question *question, int side, uint32_t sections)
{
	struct report_source *source = &question->source;

	source->filter.from_ns = 0;
	source->filter.has_to = false;
	TRY(side == OLD ? filter_set_times(&source->filter, question->old_from, question->old_to)
			: filter_set_times(&source->filter, source->store.from, source->store.to));
	return report_source_load(source, side, sections, NULL, &question->profiles[side]);
}

static bool compares_parts(const struct question *question)
{
	return (question->old_from || question->old_to) && !question->source.store.directory;
}

static struct error *load(struct question *question, int side, uint32_t sections)
{
	return compares_parts(question)
		       ? load_part(question, side, sections)
		       : report_source_load(&question->source, side, sections, question->group_key,
					    &question->profiles[side]);
}

/* The only side, or the new one. */
static struct error *load_last(struct question *question, uint32_t sections,
			       const struct profile **profile)
{
	int side = (int)question->source.side_count - 1;

	TRY(load(question, side, sections));
	*profile = question->profiles[side];
	return NULL;
}

typedef void data_writer(struct question *question, struct page_data data);

static struct error *write_data(struct question *question, data_writer *write)
{
	struct diff_options diff_options = { DEFAULT_THRESHOLD_PERCENT / 100.0,
					     question->is_absolute, compares_parts(question) };
	int64_t percent;

	for (int side = 0; side < (int)question->source.side_count; side++)
		TRY(load(question, side, 0));
	if (question->source.side_count == 1) {
		write(question, (struct page_data){ { { question->profiles[0] } } });
		return NULL;
	}
	if (question->threshold) {
		TRY(error_wrap(parse_percentage(question->threshold, &percent), "the threshold"));
		diff_options.threshold = percent / 100.0;
	}
	CLEANUP(diff_deinit) struct diff diff;

	TRY(diff_init(&diff, (const struct profile **)question->profiles, question->source.names,
		      diff_options));
	CLEANUP(diff_page_deinit) struct diff_page page;

	diff_page_init(&page, &diff);
	write(question, page.data);
	return NULL;
}

static void write_json(struct question *question, page_filler *fill, const void *context)
{
	CLEANUP(json_writer_deinit) struct json_writer json;

	json_writer_init(&json, &question->sink, JSON_COMPACT);
	json_begin_object(&json, NULL);
	fill(&json, context);
	json_end_object(&json);
}

static void write_samples(struct question *question, struct page_data data)
{
	write_json(question, page_put_data, &data);
}

static void write_sums(struct question *question, struct page_data data)
{
	data.is_summed = true;
	write_samples(question, data);
}

static void write_page(struct question *question, struct page_data data)
{
	page_write_html(&question->sink, false, page_put_data, &data);
}

static struct error *answer_start(struct question *question)
{
	const char *directory = question->source.store.directory;
	CLEANUP(store_survey_deinit) struct store_survey survey = { 0 };
	struct span extent;

	if (!directory)
		return write_data(question, write_samples);
	TRY(store_resolve_range(question->source.queries, &extent));
	TRY(store_survey(directory, question->trigger_directory, &survey));
	write_json(question, page_put_store, &(struct named_survey){ directory, &survey });
	return NULL;
}

static struct error *answer_data(struct question *question)
{
	return write_data(question, write_sums);
}

static struct error *answer_trend(struct question *question)
{
	struct trend_request request = { .group_key = question->group_key ?: ATTRIBUTE_SERVICE };
	CLEANUP(trend_deinit) struct trend trend = { 0 };
	struct span range;
	int64_t steps;

	if (!question->source.store.directory)
		return error_usage("only a store is asked for its trend");
	TRY(error_wrap(parse_count(question->steps ?: "", &steps), "the number of steps"));
	TRY(store_resolve_range(question->source.queries, &range));
	request.max_steps = steps;
	/* Left to itself, a store's trend has no step under a second. */
	if (range.end_ns - range.start_ns < NS_PER_MINUTE)
		request.step_ns =
			trend_choose_step(&request, range.end_ns - range.start_ns, FINEST_STEP_NS);
	TRY(report_source_trend(&question->source, request, &trend));
	write_json(question, page_put_trend, &trend);
	return NULL;
}

static struct error *answer_export(struct question *question)
{
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };
	const char *format = question->format ?: "";
	const struct profile *profile;
	uint32_t sections = 0;

	if (strcmp(format, ".html") == 0)
		return write_data(question, write_page);
	/* The Firefox Profiler is for timelines, however long the range. */
	if (text_starts_with(format, ".js"))
		TRY(report_parse_sections("timeline", &sections));
	TRY(output_check_format(format));
	TRY(load_last(question, sections, &profile));
	TRY(output_encode(profile, format, &bytes));
	sink_write(&question->sink, bytes.items, bytes.count);
	return NULL;
}

static struct error *answer_source(struct question *question)
{
	const struct profile *profile;
	AUTO_FREE char *text = NULL;

	TRY(load_last(question, 0, &profile));
	/* What a profile names is read with only the user's rights. */
	TRY(become_invoking_user());
	struct error *error = recorded_source_named(profile, question->file ?: "",
						    &question->symbols.directories, &text);

	if (!text)
		return error;
	error_warn(error);
	sink_puts(&question->sink, text);
	return NULL;
}

static const struct {
	const char *name;
	struct error *(*answer)(struct question *question);
} answers[] = {
	{ "start", answer_start },   { "data", answer_data },	  { "trend", answer_trend },
	{ "export", answer_export }, { "source", answer_source },
};

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_child children[] = {
		{ &store_argp }, { &task_filter_argp }, { &symbol_argp }, { 0 }
	};
	static const struct argp parser = { options, parse_option, "QUESTION [NAME...]",
					    "Answer the built-in page. Only Plumbline runs this.",
					    children };
	CLEANUP(question_deinit)
	struct question question = { .sink = sink_to_file(STDOUT_FILENO, COMPRESS_NONE) };

	argp_parse(&parser, argc, argv, 0, NULL, &question);
	memory_start_with_huge_pages();
	for (size_t i = 0; question.name && i < ARRAY_SIZE(answers); i++) {
		if (strcmp(question.name, answers[i].name) != 0)
			continue;
		TRY(prepare(&question));
		TRY(answers[i].answer(&question));
		int failure = sink_close(&question.sink);

		return failure ? error_errno(failure, "cannot write the answer") : NULL;
	}
	return error_usage("only Plumbline itself runs this command");
}

const struct command command_answer = {
	.name = "answer",
	.run = run,
	.handles_only_profiles = true,
};
