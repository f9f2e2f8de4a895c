/* Reports, diffs and flame graphs of whatever profile the reader accepts. */
#include "fuzz.h"

#include "format/format.h"
#include "profile/filter.h"
#include "report/diff.h"
#include "report/report.h"

enum {
	NARROW_WIDTH = 40
};

static void compare(const struct profile *old, const struct profile *new,
		    const struct report_style *style)
{
	CLEANUP(diff_deinit) struct diff diff;

	error_destroy(diff_init(&diff, (const struct profile *[]){ old, new },
				(const char *[]){ "old", "new" }, (struct diff_options){ 0 })
			      ?: diff_print(&diff, style));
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
