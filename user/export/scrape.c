#include "export/scrape.h"

#include "export/series_labels.h"
#include "format/pprof/pprof.h"

enum {
	/* Uncompressed. The server's rate limit never lets 2 MiB through at once. */
	MAX_PLAIN_BYTES = 1792 << 10,
	FINEST_SHARE = 1 << 18, /* the first cut spares what has one part in this many */
};

static bool encode_if_small(const struct profile *profile, const struct table *sums,
			    struct byte_vec *bytes)
{
	if (sums->count > PARCEL_MAX_SUMS)
		return false;
	size_t earlier_count = bytes->count;
	struct sink sink = sink_to_memory(bytes, COMPRESS_SMALL);

	pprof_write_sums(profile, sums->rows, sums->count,
			 (struct pprof_style){ .is_for_pyroscope = true }, &sink);
	bool is_small = sink_size_bytes(&sink) <= MAX_PLAIN_BYTES;

	sink_close(&sink);
	if (!is_small)
		bytes->count = earlier_count;
	return is_small;
}

static struct table without_trace_ids(struct profile *profile, const struct table *sums)
{
	const struct string_vec every_key = { (char *[]){ "*" }, 1 };
	struct table result = SUMS_INIT;

	table_for_each(struct sample_sum, sum, sums) {
		struct sum_key key = sum->key;
		uint32_t labels =
			labels_with_attributes(profile, NO_ATTRIBUTES, key.attributes, &every_key);

		key.attributes = labels_with_span(profile, labels, key.attributes);
		sums_add(&result, key, sum->value);
	}
	return result;
}

static struct table by_service(struct profile *profile, const struct table *sums)
{
	struct table result = SUMS_INIT;
	uint32_t thread = NO_INDEX, labels = NO_ATTRIBUTES;

	table_for_each(struct sample_sum, sum, sums) {
		if (sum->key.thread != thread)
			labels =
				labels_of_process(profile, &profile->threads.items[sum->key.thread],
						  &(struct push_settings){ 0 }, LABELS_AS_THEY_ARE);
		thread = sum->key.thread;
		sums_add(&result,
			 (struct sum_key){ sum->key.stack, sum->key.series, NO_INDEX, labels },
			 sum->value);
	}
	return result;
}

/* For each stack, the shares of their series that it and those under it have, added up. */
static double *weigh_stacks(const struct profile *profile, const struct table *sums)
{
	double *shares = xcalloc(profile->stacks.count, sizeof(double));
	double totals[MAX_SERIES] = { 0 };

	table_for_each(struct sample_sum, sum, sums)
		totals[sum->key.series] += (double)sum->value;
	table_for_each(struct sample_sum, sum, sums)
		shares[sum->key.stack] += (double)sum->value / totals[sum->key.series];
	for (uint32_t stack = profile->stacks.count; stack--;)
		if (profile_stack(profile, stack)->parent != NO_INDEX)
			shares[profile_stack(profile, stack)->parent] += shares[stack];
	return shares;
}

static struct table cut_below(struct profile *profile, const struct table *sums,
			      const double *shares, double least_share)
{
	uint32_t frame = profile_add_label_frame(profile, FRAME_CUT_TO_FIT, CATEGORY_OTHER, 0);
	struct table result = SUMS_INIT;

	table_for_each(struct sample_sum, sum, sums) {
		struct sum_key key = sum->key;

		while (key.stack != NO_INDEX && shares[key.stack] < least_share)
			key.stack = profile_stack(profile, key.stack)->parent;
		if (key.stack != sum->key.stack)
			key.stack = profile_add_stack(profile,
						      (struct profile_stack){ key.stack, frame });
		/* With no frame left, only the number of services can be too large. */
		if (least_share > 2 * MAX_SERIES)
			key.attributes = NO_ATTRIBUTES;
		sums_add(&result, key, sum->value);
	}
	return result;
}

void scrape_encode(struct profile *profile, struct byte_vec *bytes)
{
	CLEANUP(table_deinit) struct table all = profile_sums(profile);
	CLEANUP(table_deinit) struct table sums = without_trace_ids(profile, &all);

	if (encode_if_small(profile, &sums, bytes))
		return;
	table_deinit(&sums);
	sums = by_service(profile, &all);
	if (encode_if_small(profile, &sums, bytes))
		return;
	AUTO_FREE double *shares = weigh_stacks(profile, &sums);

	for (uint64_t parts = 1; parts <= UINT64_C(4) * MAX_SERIES * FINEST_SHARE; parts *= 2) {
		CLEANUP(table_deinit)
		struct table cut = cut_below(profile, &sums, shares, (double)parts / FINEST_SHARE);

		if (encode_if_small(profile, &cut, bytes))
			return;
	}
}
