/* Times in which nothing was recorded, or events were lost, count once in a report. */
#include "support/test.h"

#include "base/clock.h"
#include "format/format.h"
#include "model/markers.h"
#include "profile/spans.h"
#include "report/report.h"
#include "store/joiner.h"
#include "support/synthetic.h"

/* A second of five processes, in which nothing was lost. */
static void add_second(struct joiner *joiner, int64_t start_s)
{
	CLEANUP(profile_destroyp)
	struct profile *window = synthetic_profile((struct synthetic_options){ start_s, 400 });

	window->start_unix_ns += start_s * NS_PER_SECOND;
	window->end_ns = NS_PER_SECOND;
	window->facts.count = 0;
	profile_add_number_fact(window, "Quality", "Lost samples", "integer", 0);
	assert_ok(joiner_add(joiner, window, 0, INT64_MAX));
}

/* As the daemon makes a window whose middle chunk was dropped. */
static struct profile *window_without_its_middle(void)
{
	CLEANUP(joiner_deinit) struct joiner joiner = { 0 };

	add_second(&joiner, 10);
	add_second(&joiner, 13);
	return joiner_finish(&joiner);
}

static char *report_of(const struct profile *profile, struct profile_filter filter)
{
	CLEANUP(vec_free) struct byte_vec file = { 0 };
	CLEANUP(profile_destroyp) struct profile *copy = NULL;
	char *text;
	size_t length;
	uint32_t sections = 0;
	FILE *out = open_memstream(&text, &length);

	assert_ok(output_encode(profile, ".json", &file));
	assert_ok(profile_read_bytes((struct bytes){ file.items, file.count }, &copy));
	profile_filter(copy, &filter);
	assert_ok(report_parse_sections("markers", &sections));
	assert_ok(report_print(copy, sections, &(struct report_style){ { out } }));
	fclose(out);
	return text;
}

/* The start of the report's line that ends in `name`, with single spaces. */
static void assert_row(const char *report, const char *name, const char *expected)
{
	AUTO_FREE char *ending = xasprintf("  %s\n", name);
	const char *line = strstr(report, ending);
	char total[16], unit[16], count[16];

	assert_non_null(line);
	while (line[-1] != '\n')
		line--;
	assert_int_equal(sscanf(line, "%15s %15s %15s", total, unit, count), 3);
	AUTO_FREE char *found = xasprintf("%s %s %s", total, unit, count);

	assert_string_equal(found, expected);
}

TEST(gaps_between_and_inside_windows_are_lost_time)
{
	CLEANUP(joiner_deinit) struct joiner joiner = { 0 };
	CLEANUP(profile_destroyp) struct profile *damaged = window_without_its_middle();

	add_second(&joiner, 0);
	assert_ok(joiner_add(&joiner, damaged, 0, INT64_MAX));
	CLEANUP(profile_destroyp) struct profile *whole = joiner_finish(&joiner);
	AUTO_FREE char *all = report_of(whole, (struct profile_filter){ 0 });
	AUTO_FREE char *late = report_of(whole, (struct profile_filter){ 12 * NS_PER_SECOND });
	AUTO_FREE char *last = report_of(whole, (struct profile_filter){ 13 * NS_PER_SECOND });
	/* This thread has none of the markers. */
	AUTO_FREE char *one =
		report_of(whole, (struct profile_filter){ .threads = { (char *[]){ "102" }, 1 } });

	assert_non_null(strstr(all, "Lost: 11.00 s in which nothing was recorded, in 2 gaps."));
	assert_null(strstr(all, "Lost: nothing"));
	assert_row(all, GAP_MARKER, "11.00 s 2");
	assert_row(one, GAP_MARKER, "11.00 s 2");
	assert_row(late, GAP_MARKER, "1.00 s 1");
	assert_non_null(strstr(last, "Lost: nothing"));
}

TEST(a_file_with_only_the_markers_has_its_gaps_too)
{
	CLEANUP(profile_destroyp) struct profile *released = window_without_its_middle();

	released->gaps.count = 0;
	AUTO_FREE char *report = report_of(released, (struct profile_filter){ 0 });

	assert_non_null(strstr(report, "Lost: 2.00 s in which nothing was recorded, in 1 gap."));
}

TEST(a_loss_that_several_tracks_show_counts_once)
{
	CLEANUP(profile_destroyp) struct profile *profile = window_without_its_middle();
	uint32_t schema = markers_add_schema(profile, MARKER_LOSS);
	static const int64_t spans_ms[][2] = {
		{ 100, 300 }, { 200, 400 }, { 250, 260 }, { 700, 750 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(spans_ms); i++)
		vec_push(&profile->threads.items[i].markers,
			 (struct profile_marker){
				 spans_ms[i][0] * NS_PER_MS, spans_ms[i][1] * NS_PER_MS,
				 profile_intern(profile, LOSS_MARKER), schema,
				 profile->marker_values.count, NO_INDEX, MARKER_INTERVAL });
	vec_extend(&profile->marker_values, 2);
	AUTO_FREE char *report = report_of(profile, (struct profile_filter){ 0 });

	assert_row(report, LOSS_MARKER, "350.0 ms 2");
}
