/* push_requests STACKS NAME_BYTES: writes 0.bin, 1.bin..., the pushes of a made-up window. */
#include "base/clock.h"
#include "base/error.h"
#include "export/exporter.h"

int main(int argc, char **argv)
{
	CLEANUP(profile_destroyp) struct profile *window = profile_create();
	CLEANUP(requests_free) struct request_vec requests = { 0 };

	if (argc != 3)
		return STATUS_USAGE;
	window->start_unix_ns = clock_ns(CLOCK_REALTIME);
	window->interval_ns = NS_PER_MS;
	vec_push(&window->processes,
		 (struct profile_process){ .name = profile_intern(window, "kworker/0:1"),
					   .attributes = profile_set_attribute(
						   window, NO_ATTRIBUTES, ATTRIBUTE_CONTAINER,
						   profile_intern(window, "c0ffee")) });
	vec_extend(&window->threads, 2);
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		AUTO_FREE char *name = xasprintf("%0*ld", (int)strtol(argv[2], NULL, 10), i);
		struct profile_stack stack = { NO_INDEX, profile_add_label_frame(
								 window, name, CATEGORY_USER, 0) };

		vec_for_each(thread, &window->threads)
			vec_push(&thread->samples,
				 (struct profile_sample){ .stack = profile_add_stack(window, stack),
							  .value = NS_PER_MS });
	}
	pyroscope_exporter.encode(&requests, window, &(struct push_settings){ 0 });
	for (size_t i = 0; i < requests.count; i++) {
		AUTO_FREE char *path = xasprintf("%zu.bin", i);
		CLEANUP(fclosep) FILE *out = fopen(path, "we");

		if (!out || !fwrite(requests.items[i].items, requests.items[i].count, 1, out))
			return STATUS_FAILURE;
	}
	return 0;
}
