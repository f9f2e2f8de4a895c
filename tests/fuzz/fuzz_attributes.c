/* What threads and processes publish, and the names of containers and services. */
#include "fuzz.h"

#include "base/text.h"
#include "process/context.h"
#include "process/service.h"
#include "profile/attributes.h"
#include "resolve/attributes.h"

static void check_set(const struct profile *profile, uint32_t set)
{
	attributes_for_each(each, profile, set) {
		const char *key = profile_string(profile, each->key);
		const char *value = profile_string(profile, each->value);

		if (!*key || !*value || is_reserved_key(key) || !text_is_utf8(value, strlen(value)))
			abort();
	}
}

/* The first half is a process's context, and the second a block of a thread's. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(process_context_deinit) struct process_context context = { 0 };
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	CLEANUP(published_deinit) struct published published;
	struct profile_thread *thread = vec_extend(&profile->threads, 1);

	published_init(&published);
	process_context_decode(&context, (struct bytes){ data, size / 2 });
	published_name_keys(&published, 0, &context.keys);
	vec_extend(&thread->samples, 1)->attributes = published_add(
		&published, 0, (struct bytes){ data + size / 2, size - size / 2 }, false, NULL);
	resolve_attributes(profile, &published);
	check_set(profile, thread->samples.items[0].attributes);

	AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);

	free(service_of_command("name", text));
	free(service_of_pod(text, "app"));
	free(service_of_unit(text));
	free(service_unit(text));
	return 0;
}
