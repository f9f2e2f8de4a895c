#include "format/folded/folded.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/call_tree.h"

struct line {
	struct line_key {
		uint32_t process_name, path;
	} key;
	uint64_t value;
};

/* The format has no way to quote its separator. */
static uint32_t safe_name(struct string_table *names, const char *name)
{
	AUTO_FREE char *text = text_printable(name);

	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	return string_table_intern(names, *text ? text : "[no name]");
}

static void add_lines(const struct profile *profile, struct string_table *names,
		      struct table *paths, struct table *lines)
{
	AUTO_FREE uint32_t *name_of_func = xcalloc(profile->funcs.count, sizeof(uint32_t));

	for (uint32_t i = 0; i < profile->funcs.count; i++)
		name_of_func[i] =
			safe_name(names, profile_string(profile, profile_func(profile, i)->name));
	AUTO_FREE uint32_t *path_of_stack = call_tree_paths(profile, name_of_func, NULL, paths);

	vec_for_each(thread, &profile->threads) {
		struct line_key key = { safe_name(
			names,
			profile_string(profile, profile->processes.items[thread->process].name)) };

		vec_for_each(sample, &thread->samples) {
			if (thread->is_cpu_track || !profile_shows(profile, sample))
				continue;
			key.path = path_of_stack[sample->stack];
			((struct line *)table_add(lines, &key, NULL))->value += sample->value;
		}
	}
}

struct error *folded_write(const struct profile *profile, struct sink *sink)
{
	CLEANUP(string_table_deinit) struct string_table names = { 0 };
	CLEANUP(table_deinit) struct table paths = TABLE_INIT(struct call_path, struct call_path);
	CLEANUP(table_deinit) struct table lines = TABLE_INIT(struct line_key, struct line);
	CLEANUP(vec_free) struct u32_vec callers = { 0 };
	uint64_t step = profile_step(profile, profile->measure), owed = 0;

	add_lines(profile, &names, &paths, &lines);
	table_for_each(struct line, line, &lines) {
		const struct call_path *rows = paths.rows;

		for (uint32_t row = line->key.path; row != NO_INDEX; row = rows[row].parent)
			vec_push(&callers, rows[row].name);
		sink_puts(sink, string_table_get(&names, line->key.process_name));
		while (callers.count) {
			sink_putc(sink, ';');
			sink_puts(sink, string_table_get(&names, callers.items[--callers.count]));
		}
		sink_printf(sink, " %" PRIu64 "\n", in_whole_steps(line->value, step, &owed));
	}
	return NULL;
}
