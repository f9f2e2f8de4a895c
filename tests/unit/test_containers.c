#include "support/test.h"

#include "base/clock.h"
#include "codec/decimal.h"
#include "codec/json_tree.h"
#include "codec/json_writer.h"
#include "format/format.h"
#include "support/describe.h"
#include "support/synthetic.h"

static const char *const containers[] = { ".json", ".json.gz", ".jslb", ".jslb.gz" };

static struct bytes as_bytes(const struct byte_vec *vec)
{
	return (struct bytes){ vec->items, vec->count };
}

static void assert_survives(const struct profile *profile)
{
	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		CLEANUP(vec_free) struct byte_vec file = { 0 };
		CLEANUP(vec_free) struct byte_vec again = { 0 };
		CLEANUP(profile_destroyp) struct profile *copy = NULL;

		assert_ok(output_encode(profile, containers[i], &file));
		assert_ok(profile_read_bytes(as_bytes(&file), &copy));
		assert_same_profile(copy, profile);
		assert_ok(output_encode(copy, containers[i], &again));
		assert_int_equal(again.count, file.count);
		assert_memory_equal(again.items, file.items, file.count);
	}
}

TEST(every_container_gives_back_all_that_was_written)
{
	static const uint32_t sample_counts[] = { 8, 100, 3000 };

	for (size_t i = 0; i < ARRAY_SIZE(sample_counts); i++) {
		CLEANUP(profile_destroyp)
		struct profile *profile =
			synthetic_profile((struct synthetic_options){ i, sample_counts[i], true });

		assert_survives(profile);
	}
}

TEST(a_profile_without_threads_survives)
{
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();

	profile->interval_ns = NS_PER_SECOND / 19;
	assert_survives(profile);
}

TEST(extreme_values_survive)
{
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){ 1, 400 });
	struct profile_sample *last = vec_last(&profile->threads.items[0].samples);
	struct profile_frame frame = *profile_frame(profile, 0);
	struct profile_lib twin = *profile_lib(profile, 0);
	struct profile_func func = *profile_func(profile, frame.func);

	/* A second library of the same name. */
	twin.code_id = profile_intern(profile, "ff");
	func.lib = frame.lib = profile_add_lib(profile, twin);
	frame.func = profile_add_func(profile, func);
	frame.relative_address = UINT32_C(1) << 31;
	frame.line = UINT32_MAX;
	last->stack = profile_add_stack(
		profile, (struct profile_stack){ NO_INDEX, profile_add_frame(profile, frame) });
	last->value = UINT32_MAX * NS_PER_MS;
	last->cpu_ns = MAX_SAMPLE_CPU_NS;
	profile->end_ns = last->time_ns = NS_PER_SECOND * 3600 * 24 * 20 + 1;
	profile->begin_ns = profile->threads.items[0].samples.items[0].time_ns = -1500;
	profile->processes.items[0].identity = UINT64_MAX;
	assert_survives(profile);
}

TEST(every_truncation_is_an_error)
{
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){ 2, 200, true });

	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		CLEANUP(vec_free) struct byte_vec file = { 0 };
		struct profile *none = NULL;

		assert_ok(output_encode(profile, containers[i], &file));
		for (size_t cut = 1; cut + 8 < file.count; cut += 1 + cut / 8)
			assert_fails_with(
				profile_read_bytes((struct bytes){ file.items, file.count - cut },
						   &none),
				"truncated");
		assert_null(none);
	}
}

TEST(gzip_members_are_joined_and_padding_after_them_is_ignored)
{
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){ 2, 20000 });
	CLEANUP(profile_destroyp) struct profile *copy = NULL;
	CLEANUP(vec_free) struct byte_vec text = { 0 };
	CLEANUP(vec_free) struct byte_vec file = { 0 };

	assert_ok(output_encode(profile, ".json", &text));
	/* Some end exactly where a piece of the reader's does. */
	for (size_t at = 0, size = 1 << 17; at < text.count; at += size) {
		CLEANUP(sink_close) struct sink sink = sink_to_memory(&file, COMPRESS_FAST);

		sink_write(&sink, text.items + at, at + size < text.count ? size : text.count - at);
	}
	vec_extend(&file, 512);
	assert_ok(profile_read_bytes(as_bytes(&file), &copy));
	assert_same_profile(copy, profile);
}

/* Under the sanitizers, writing what was read shows that every index in it is in range. */
TEST(damage_gives_an_error_or_a_usable_profile)
{
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){ 3, 130, true });
	uint64_t seed = 3;
	size_t accepted = 0, refused = 0;

	for (int round = 0; round < 400; round++) {
		CLEANUP(vec_free) struct byte_vec file = { 0 };
		CLEANUP(profile_destroyp) struct profile *copy = NULL;

		assert_ok(output_encode(profile, round % 2 ? ".json" : ".jslb", &file));
		file.items[random_below(&seed, file.count)] = "0123456789-.e,"[round % 14];
		CLEANUP(error_destroyp)
		struct error *error = profile_read_bytes(as_bytes(&file), &copy);

		refused += error != NULL;
		if (error)
			continue;
		accepted++;
		assert_ok(output_encode(copy, ".jslb", &file));
		assert_ok(output_encode(copy, ".folded", &file));
	}
	assert_true(accepted > 20 && refused > 20);
}

static struct error *one_byte_at_a_time(void *context, struct bytes *piece)
{
	*piece = reader_take(context, 1);
	return NULL;
}

TEST(numbers_are_read_as_strtod_reads_them)
{
	uint64_t seed = 4;

	for (int round = 0; round < 5000; round++) {
		CLEANUP(string_table_deinit) struct string_table strings = { 0 };
		CLEANUP(json_node_clear) struct json_node root = { 0 };
		double number = ldexp(random_below(&seed, UINT32_MAX) - 2e9,
				      (int)random_below(&seed, 70) - 40);
		AUTO_FREE char *text = round % 5 ? xasprintf("[7,null,%.*f]", round % 12, number)
						 : xasprintf("[7,null,%.*E]", round % 17, number);
		struct reader reader = { { (const uint8_t *)text, strlen(text) } };

		assert_ok(json_tree_from_text(one_byte_at_a_time, &reader, &strings, &root));
		assert_true(json_number_at(&root, 0) == 7 && isnan(json_number_at(&root, 1)));
		assert_true(json_number_at(&root, 2) == strtod(strrchr(text, ',') + 1, NULL));
	}
}

struct split_text {
	struct reader reader;
	size_t first_bytes;
};

static struct error *in_two_pieces(void *context, struct bytes *piece)
{
	struct split_text *text = context;

	*piece = reader_take(&text->reader,
			     text->reader.offset ? reader_left(&text->reader) : text->first_bytes);
	return NULL;
}

static struct error *parse_split(const char *text, size_t first_bytes, struct string_table *strings,
				 struct json_node *root)
{
	struct split_text split = { { { (const uint8_t *)text, strlen(text) } }, first_bytes };

	return json_tree_from_text(in_two_pieces, &split, strings, root);
}

TEST(an_array_reads_the_same_wherever_its_text_is_split)
{
	const char *text = "[1,null,false,true,-20, 3,4294967296,0.125,1e3,12345678901234567,5,"
			   "\"[6,\\\"[7,8,\\\\\",[9,10,11,12,13],14]";
	const double numbers[] = { 0, 1, -20, 3, 4294967296, 0.125, 1000, 12345678901234567., 5 };

	for (size_t split = 1; split <= strlen(text); split++) {
		CLEANUP(string_table_deinit) struct string_table strings = { 0 };
		CLEANUP(json_node_clear) struct json_node root = { 0 };

		assert_ok(parse_split(text, split, &strings, &root));
		assert_int_equal(root.count, 14);
		assert_true(json_number_at(&root, 0) == 1 && isnan(json_number_at(&root, 1)));
		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			assert_true(json_number_at(&root, 2 + i) == numbers[i]);
		assert_string_equal(json_node_at(&root, 11)->text, "[6,\"[7,8,\\");
		assert_int_equal(json_node_at(&root, 12)->count, 5);
	}
}

TEST(integers_of_every_length_are_read_exactly)
{
	CLEANUP(string_table_deinit) struct string_table strings = { 0 };
	CLEANUP(json_node_clear) struct json_node root = { 0 };
	char text[1000 * DECIMAL_MAX_BYTES] = "", *end = text;
	uint32_t integers[1000];
	uint64_t seed = 5;

	for (size_t i = 0; i < ARRAY_SIZE(integers); i++) {
		integers[i] = random_below(&seed, INT32_MAX) >> i % 32;
		end += sprintf(end, "%c%u", i ? ',' : '[', integers[i]);
	}
	*end = ']';
	assert_ok(parse_split(text, strlen(text), &strings, &root));
	assert_int_equal(root.count, ARRAY_SIZE(integers));
	for (size_t i = 0; i < ARRAY_SIZE(integers); i++)
		assert_true(json_number_at(&root, i) == integers[i]);
}

TEST(a_mistake_among_numbers_is_an_error_wherever_the_text_is_split)
{
	static const char *const mistakes[] = { "]",	  " ]",	      ",1]",	 "01,1]",
						"1.,1]",  "-,1]",     ".5,1]",	 "1 2,1]",
						"nul,1]", "nullx,1]", "1.2.3,1]" };

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		AUTO_FREE char *text = xasprintf("[[1,2,3,%s,\"and much more\"]", mistakes[i]);

		for (size_t split = 1; split <= strlen(text); split++) {
			CLEANUP(string_table_deinit) struct string_table strings = { 0 };
			CLEANUP(json_node_clear) struct json_node root = { 0 };

			assert_fails_with(parse_split(text, split, &strings, &root),
					  "not valid JSON");
		}
	}
}

/* Saves a profile for a browser that reads so many bytes, and yields the length of `warnings`. */
static size_t save(const struct profile *profile, const char *path, size_t browser_max_bytes,
		   char warnings[BUFSIZ])
{
	CLEANUP(fclosep) FILE *log = tmpfile();
	AUTO_CLOSE int terminal = dup(STDERR_FILENO);

	dup2(fileno(log), STDERR_FILENO);
	struct error *error = output_write_for_browser(profile, path, browser_max_bytes);

	dup2(terminal, STDERR_FILENO);
	assert_ok(error);
	assert_int_equal(unlink(path), 0);
	rewind(log);
	return fread(warnings, 1, BUFSIZ - 1, log);
}

TEST(json_too_large_for_a_browser_gets_a_warning_that_names_the_remedy)
{
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){ 1, 100 });
	CLEANUP(vec_free) struct byte_vec json = { 0 };
	char folder[] = "/tmp/plumbline-XXXXXX", warnings[BUFSIZ] = "";

	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *gzipped = xasprintf("%s/large.json.gz", folder);
	AUTO_FREE char *binary = xasprintf("%s/large.jslb.gz", folder);
	AUTO_FREE char *remedy = xasprintf("plumbline convert %s -o profile.jslb.gz", gzipped);

	assert_ok(output_encode(profile, ".json", &json));
	assert_int_equal(save(profile, gzipped, json.count, warnings), 0);
	assert_int_equal(save(profile, binary, 1, warnings), 0);
	assert_int_not_equal(save(profile, gzipped, json.count - 1, warnings), 0);
	assert_non_null(strstr(warnings, remedy));
	assert_int_equal(rmdir(folder), 0);
}

TEST(times_are_written_exactly_and_briefly)
{
	static const struct {
		int64_t time_ns;
		const char *text;
	} cases[] = {
		{ 0, "0" },	    { 1, "0.000001" },	  { -1500, "-0.0015" },
		{ 10000000, "10" }, { 10100000, "10.1" }, { INT64_MIN, "-9223372036854.775808" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[DECIMAL_MAX_BYTES];

		*decimal_ms(text, cases[i].time_ns) = '\0';
		assert_string_equal(text, cases[i].text);
	}
}

TEST(json_for_a_page_cannot_end_its_script)
{
	CLEANUP(vec_free) struct byte_vec text = { 0 };
	CLEANUP(sink_close) struct sink sink = sink_to_memory(&text, COMPRESS_NONE);
	CLEANUP(json_writer_deinit) struct json_writer json;

	json_writer_init(&json, &sink, JSON_IN_HTML);
	json_begin_object(&json, NULL);
	json_put_string(&json, "<!--", "</script>\n");
	json_put_double(&json, "nan", NAN);
	json_end_object(&json);
	sink_close(&sink);
	vec_push(&text, 0);
	assert_string_equal(text.items, "{\"\\u003c!--\":\"\\u003c/script>\\n\",\"nan\":null}");
}
