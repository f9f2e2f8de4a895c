/* One pass over a range of a store, which hands over a piece at a time. */
#pragma once

#include "store/query.h"

/* The forms in which a pack holds its time, from the quickest to read. */
enum piece_detail {
	DETAIL_FUNCTIONS, /* see function_totals.h */
	DETAIL_TOTALS,	  /* see totals.h */
	DETAIL_WINDOWS,
};

struct scan {
	const struct store_query *query;
	void *context;
	/* Pieces come in order of time, cut and filtered. One that is refused becomes a gap. */
	struct error *(*visit)(void *context, struct profile *piece, enum piece_detail detail);
	/*
	 * The least detail that will do for a pack that lies wholly in the range, given the starts
	 * of its first and last windows. If this is NULL, only windows will do.
	 */
	enum piece_detail (*detail_for)(void *context, struct span starts);
	/* Has the last word on a piece of DETAIL_FUNCTIONS, before it is filtered. */
	bool (*will_do)(void *context, const struct profile *sums);
};

/* Fails if no piece was taken. */
struct error *scan_store(const struct scan *scan);
/* From the start of the first window to the end of the last. Fails if there is none. */
struct error *scan_extent(const char *directory, struct span *unix_span);
