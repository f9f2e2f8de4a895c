/*
 * The built-in page: the viewer in web/, with the data that it starts from. A saved page holds
 * every sample, and makes no network request. docs/page.md describes it.
 */
#pragma once

#include "base/error.h"
#include "codec/json_writer.h"
#include "profile/profile.h"

struct page_side {
	const struct profile *profile;
	const char *title;	      /* NULL for the profile's own; need not be UTF-8 */
	const uint32_t *name_of_func; /* in a comparison, into its `names` */
	const uint32_t
		*end_of_wait; /* by stack, the start of it that a wait counts for; may be NULL */
};

/* What `report --diff` says of two sides. Funcs of one name are one function, on either side. */
struct page_comparison {
	const struct string_table *names;
	const uint8_t *self_verdicts, *total_verdicts; /* by name, each an enum verdict */
	const char *verdict;
	double length_ratio; /* an unchanged function's new amount over its old one */
	double threshold;
	size_t slower, faster;
};

/* It borrows everything. */
struct page_data {
	struct page_side sides[2]; /* one, or with a comparison the old and the new */
	const struct page_comparison *comparison; /* may be NULL */
	/* Only the measure, added up by track and stack: for a page whose server does the cutting.
	 */
	bool is_summed;
};

/* Adds members to the object that the page starts from; see start() in web/app.js. */
typedef void page_filler(struct json_writer *json, const void *context);

/* Adds a struct page_data, as the `Data` that web/data.js describes. */
void page_put_data(struct json_writer *json, const void *page_data);

/* Only a served page may make requests, and only to its own origin. */
void page_write_html(struct sink *sink, bool is_served, page_filler *fill, const void *context);

struct error *page_write(const struct profile *profile, struct sink *sink);
/* Saves a page as output_write() saves a profile. */
struct error *page_save(const struct page_data *data, const char *path);
