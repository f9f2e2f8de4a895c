#include "format/folded/folded.h"

#include <inttypes.h>

#include "base/text.h"

/* Stacks that differ only in addresses or lines are one path of names. */
struct path {
	uint32_t parent;
	uint32_t name;
};

struct line_key {
	uint32_t process_name;
	uint32_t path;
};

struct line {
	struct line_key key;
	uint64_t value;
};

struct folder {
	const struct profile *profile;
	struct string_table names;
	uint32_t *names_plus_one; /* by string_id */
	uint32_t *path_of_stack;
	struct table paths, lines;
	uint64_t owed;
};

/* The format has no way to quote its separator. */
static uint32_t safe_name(struct folder *folder, string_id id)
{
	if (!folder->names_plus_one[id]) {
		AUTO_FREE char *text = text_printable(profile_string(folder->profile, id));

		for (char *at = text; (at = strchr(at, ';'));)
			*at = ':';
		folder->names_plus_one[id] =
			string_table_intern(&folder->names, *text ? text : "[no name]") + 1;
	}
	return folder->names_plus_one[id] - 1;
}

static void find_paths(struct folder *folder)
{
	const struct profile *profile = folder->profile;

	for (uint32_t row = 0; row < profile->stacks.count; row++) {
		const struct profile_stack *stack = profile_stack(profile, row);
		uint32_t func = profile_frame(profile, stack->frame)->func;
		struct path path = {
			stack->parent == NO_INDEX ? NO_INDEX : folder->path_of_stack[stack->parent],
			safe_name(folder, profile_func(profile, func)->name),
		};

		folder->path_of_stack[row] = table_intern(&folder->paths, &path, NULL);
	}
}

static void add_thread(struct folder *folder, const struct profile_thread *thread)
{
	uint32_t name = safe_name(folder, folder->profile->processes.items[thread->process].name);

	vec_for_each(sample, &thread->samples) {
		if (!profile_shows(folder->profile, sample))
			continue;
		struct line_key key = { name, folder->path_of_stack[sample->stack] };

		((struct line *)table_add(&folder->lines, &key, NULL))->value += sample->value;
	}
}

static void write_line(struct folder *folder, const struct line *line, struct sink *sink)
{
	CLEANUP(vec_free) struct u32_vec names = { 0 };

	for (uint32_t row = line->key.path; row != NO_INDEX;) {
		const struct path *path = table_row(&folder->paths, row);

		vec_push(&names, path->name);
		row = path->parent;
	}
	sink_puts(sink, string_table_get(&folder->names, line->key.process_name));
	while (names.count) {
		sink_puts(sink, ";");
		sink_puts(sink, string_table_get(&folder->names, names.items[--names.count]));
	}
	sink_printf(sink, " %" PRIu64 "\n",
		    in_whole_steps(line->value,
				   profile_step(folder->profile, folder->profile->measure),
				   &folder->owed));
}

struct error *folded_write(const struct profile *profile, struct sink *sink)
{
	struct folder folder = {
		.profile = profile,
		.names_plus_one = xcalloc(profile->strings.strings.count, sizeof(uint32_t)),
		.path_of_stack = xcalloc(profile->stacks.count, sizeof(uint32_t)),
		.paths = TABLE_INIT(struct path, struct path),
		.lines = TABLE_INIT(struct line_key, struct line),
	};

	find_paths(&folder);
	vec_for_each(thread, &profile->threads)
		if (!thread->is_cpu_track)
			add_thread(&folder, thread);
	table_for_each(struct line, line, &folder.lines)
		write_line(&folder, line, sink);
	string_table_deinit(&folder.names);
	free(folder.names_plus_one);
	free(folder.path_of_stack);
	table_deinit(&folder.paths);
	table_deinit(&folder.lines);
	return NULL;
}
