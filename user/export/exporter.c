#include "export/exporter.h"

const struct exporter *exporter_of(enum push_protocol protocol)
{
	static const struct exporter *const exporters[] = {
		[PUSH_PYROSCOPE] = &pyroscope_exporter,
		[PUSH_OTLP] = &otlp_exporter,
	};

	return exporters[protocol];
}

void parcel_free(struct parcel *parcel)
{
	vec_free(&parcel->bytes);
	free(TAKE(parcel->service));
}

void parcels_free(struct parcel_vec *parcels)
{
	vec_for_each(parcel, parcels)
		parcel_free(parcel);
	vec_free(parcels);
}

struct splitter {
	struct parcel_vec *parcels;
	const struct profile *window;
	sums_writer *write;
	int64_t made;
};

static bool add_if_small(struct splitter *splitter, const struct sample_sum *sums, size_t count)
{
	struct parcel parcel = { 0 };
	struct sink sink = sink_to_memory(&parcel.bytes, COMPRESS_FAST);

	splitter->write(splitter->window, sums, count, splitter->made, &sink);
	parcel.plain_bytes = sink_size_bytes(&sink);
	sink_close(&sink);
	if (parcel.plain_bytes > PARCEL_MAX_PLAIN_BYTES && count > 1) {
		parcel_free(&parcel);
		return false;
	}
	vec_push(splitter->parcels, parcel);
	splitter->made++;
	return true;
}

static void split(struct splitter *splitter, const struct sample_sum *sums, size_t count)
{
	if (count <= PARCEL_MAX_SUMS && add_if_small(splitter, sums, count))
		return;
	split(splitter, sums, count / 2);
	split(splitter, sums + count / 2, count - count / 2);
}

void parcels_add(struct parcel_vec *parcels, const struct profile *window,
		 const struct sample_sum *sums, size_t count, sums_writer *write)
{
	if (count)
		split(&(struct splitter){ parcels, window, write }, sums, count);
}
