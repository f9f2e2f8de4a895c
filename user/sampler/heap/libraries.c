#include "sampler/heap/libraries.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "base/text.h"

#define PRELOAD "LD_PRELOAD"

static void add_path(struct string_vec *paths, const char *c_library, const char *name,
		     size_t length)
{
	int folder_length = memchr(name, '/', length) ? 0 : (int)(basename(c_library) - c_library);

	vec_push(paths, xasprintf("%.*s%.*s", folder_length, c_library, (int)length, name));
}

static void add_needed(struct string_vec *paths, const char *c_library,
		       const struct object *program)
{
	struct object_section dynamic, names;

	if (!program->is_64_bit || !object_find_section(program, ".dynamic", &dynamic) ||
	    !object_find_section(program, ".dynstr", &names))
		return;
	for (struct reader entries = { dynamic.bytes }; reader_left(&entries);) {
		uint64_t tag = reader_u64(&entries);
		const char *name = object_string(names.bytes, reader_u64(&entries));

		if (tag == DT_NEEDED && strstr(name, "alloc"))
			add_path(paths, c_library, name, strlen(name));
	}
}

void libraries_foresee(const struct object *program, const struct string_vec *environment,
		       struct string_vec *paths)
{
	const char *preloaded = getenv(PRELOAD) ?: "";
	struct object_section interpreter;
	Dl_info ours;

	if (!dladdr(gnu_get_libc_version(), &ours))
		return;
	vec_push(paths, xstrdup(ours.dli_fname));
	/* musl's is its C library. */
	if (object_find_section(program, ".interp", &interpreter))
		vec_push(paths,
			 xstrndup((const char *)interpreter.bytes.data, interpreter.bytes.size));
	add_needed(paths, ours.dli_fname, program);
	vec_for_each(setting, environment)
		if (text_starts_with(*setting, PRELOAD "="))
			preloaded = *setting + strlen(PRELOAD "=");
	for (size_t length; *preloaded; preloaded += length ?: 1)
		if ((length = strcspn(preloaded, " :")))
			add_path(paths, ours.dli_fname, preloaded, length);
}
