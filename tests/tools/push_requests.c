/*
 * push_requests pyroscope|otlp|scrape PROFILE [GLOB]: writes 0.bin, 1.bin..., the parcels that the
 * daemon would make of a window that began just now. GLOB is as in continuous.push.attributes. For
 * `scrape`, 0.bin is the answer to a pull.
 */
#include "base/clock.h"
#include "export/exporter.h"
#include "export/scrape.h"
#include "format/format.h"

int main(int argc, char **argv)
{
	CLEANUP(profile_destroyp) struct profile *window = NULL;
	CLEANUP(parcels_free) struct parcel_vec parcels = { 0 };

	if (argc < 3)
		return STATUS_USAGE;
	struct error *error = profile_read(argv[2], &window);

	if (error)
		return error_report(error);
	window->start_unix_ns = clock_ns(CLOCK_REALTIME);
	if (strcmp(argv[1], "scrape") == 0)
		scrape_encode(window, &vec_extend(&parcels, 1)->bytes);
	else
		exporter_of(strcmp(argv[1], "otlp") == 0 ? PUSH_OTLP : PUSH_PYROSCOPE)
			->encode(&parcels, window,
				 &(struct push_settings){ .attributes = { argv + 3, argc - 3 } });
	for (size_t i = 0; i < parcels.count; i++) {
		const struct byte_vec *bytes = &parcels.items[i].bytes;
		AUTO_FREE char *path = xasprintf("%zu.bin", i);
		CLEANUP(fclosep) FILE *out = fopen(path, "we");

		if (!out || !fwrite(bytes->items, bytes->count, 1, out))
			return STATUS_FAILURE;
	}
	return 0;
}
