#include "report/diff_page.h"

void diff_page_init(struct diff_page *page, const struct diff *diff)
{
	const size_t count = diff->names.strings.count;

	page->verdicts = xcalloc(2, count);
	for (size_t i = 0; i < count; i++) {
		page->verdicts[i] = diff->self[i].verdict;
		page->verdicts[count + i] = diff->total[i].verdict;
	}
	page->comparison = (struct page_comparison){
		.names = &diff->names,
		.self_verdicts = page->verdicts,
		.total_verdicts = page->verdicts + count,
		.verdict = diff_outcome_name(diff),
		.length_ratio = diff->length_ratio,
		.threshold = diff->options.threshold,
		.slower = diff->slower,
		.faster = diff->faster,
	};
	page->data = (struct page_data){ .comparison = &page->comparison };
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct diff_side *own = &diff->sides[side];

		page->data.sides[side] =
			(struct page_side){ own->tally.profile, own->path, own->name_of_func,
					    own->tally.end_of_wait };
	}
}

void diff_page_deinit(struct diff_page *page)
{
	free(page->verdicts);
}

struct error *diff_save_page(const struct diff *diff, const char *path)
{
	CLEANUP(diff_page_deinit) struct diff_page page;

	diff_page_init(&page, diff);
	return page_save(&page.data, path);
}
