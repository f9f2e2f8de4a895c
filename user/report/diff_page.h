/* A diff as the built-in page shows it. */
#pragma once

#include "format/page/page.h"
#include "report/diff.h"

/* It borrows the diff, and must not move. */
struct diff_page {
	struct page_data data;
	struct page_comparison comparison;
	uint8_t *verdicts;
};

void diff_page_init(struct diff_page *page, const struct diff *diff);
void diff_page_deinit(struct diff_page *page);

struct error *diff_save_page(const struct diff *diff, const char *path);
