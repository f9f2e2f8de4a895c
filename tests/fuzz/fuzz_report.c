/* Reports, diffs and pages of whatever profile the reader accepts. */
#include "fuzz.h"

#include "format/format.h"
#include "profile/filter.h"
#include "report/diff_page.h"
#include "report/report.h"

enum {
	NARROW_WIDTH = 40
};

static void compare(const struct profile *old, const struct profile *new,
		    const struct report_style *style)
{
	CLEANUP(diff_deinit) struct diff diff;
	CLEANUP(error_destroyp)
	struct error *error =
		diff_init(&diff, (const struct profile *[]){ old, new },
			  (const char *[]){ "old", "new" }, (struct diff_options){ 0 });

	if (error)
		return;
	CLEANUP(vec_free) struct byte_vec html = { 0 };
	CLEANUP(sink_close) struct sink sink = sink_to_memory(&html, COMPRESS_NONE);
	CLEANUP(diff_page_deinit) struct diff_page page;

	error_destroy(diff_print(&diff, style));
	diff_page_init(&page, &diff);
	page.data.is_summed = style->as_json;
	page_write_html(&sink, false, page_put_data, &page.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct report_style style = {
		{ stdout, 1 + size % NARROW_WIDTH }, size % 3 == 0, size % 4, size % 5 == 0
	};
	CLEANUP(profile_destroyp) struct profile *whole = NULL, *part = NULL;
	CLEANUP(vec_free) struct byte_vec page = { 0 };
	CLEANUP(error_destroyp)
	struct error *error = profile_read_bytes((struct bytes){ data, size }, &whole)
				      ?: profile_read_bytes((struct bytes){ data, size }, &part);

	if (error)
		return 0;
	error_destroy(report_print(whole, 0, &style));
	error_destroy(report_print_function(whole, "main", FUNCTION_CALLS, &style));
	error_destroy(output_encode(whole, ".html", &page));
	profile_filter(part, &(struct profile_filter){ (part->end_ns - part->begin_ns) / 2 });
	compare(whole, part, &style);
	error_destroy(profile_keep_marked(part, "*"));
	return 0;
}
