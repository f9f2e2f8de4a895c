#include "runtime/interpreter/functions.h"

enum {
	GENERATION_BYTES = 2 << 20
};

/* With the pid in it, no process can rename another's functions. */
struct function_key {
	uint64_t function_id;
	uint32_t pid;
	uint32_t position; /* 0 for a function */
};

struct function {
	struct function_key key;
	char *name, *file;
	struct byte_vec lines;
	uint32_t first_line;
};

struct known_frame {
	struct function_key key;
	uint32_t row;
};

void function_cache_init(struct function_cache *functions)
{
	*functions = (struct function_cache){
		.newer = TABLE_INIT(struct function_key, struct function),
		.older = TABLE_INIT(struct function_key, struct function),
		.frames = TABLE_INIT(struct function_key, struct known_frame),
	};
}

static void free_generation(struct table *generation)
{
	table_for_each(struct function, function, generation) {
		free(function->name);
		free(function->file);
		vec_free(&function->lines);
	}
	table_deinit(generation);
}

void function_cache_deinit(struct function_cache *functions)
{
	free_generation(&functions->newer);
	free_generation(&functions->older);
	table_deinit(&functions->frames);
}

/* Takes `text`. Returns how many bytes more are kept. */
static size_t keep_text(char **kept, char *text)
{
	if (*kept || !text) {
		free(text);
		return 0;
	}
	*kept = text;
	return strlen(text) + 4 * sizeof(void *);
}

bool function_cache_add(struct function_cache *functions, const struct interpreted_process *process,
			const struct function_event *event, size_t size_bytes)
{
	struct reader reader = { { event->parts,
				   size_bytes - offsetof(struct function_event, parts) } };
	struct function_parts sent = { { event->facts[0], event->facts[1] } };
	bool is_full = functions->newer_bytes > GENERATION_BYTES, is_new;

	for (size_t i = 0; i < FUNCTION_PART_LIMIT; i++) {
		struct bytes part = reader_take(&reader, event->part_bytes[i]);

		sent.parts[i] = event->absent_parts[i] ? (struct bytes){ 0 } : part;
	}
	if (is_full) {
		free_generation(&functions->older);
		struct table emptied = functions->older;

		functions->older = functions->newer;
		functions->newer = emptied;
		functions->newer_bytes = 0;
	}
	struct function *function =
		table_add(&functions->newer,
			  &(struct function_key){ event->function_id, event->header.pid }, &is_new);
	struct interpreted_function decoded =
		process->file.interpreter->decode(process->file.facts, &sent);

	/* A part that was not in memory may come with a later event. */
	functions->newer_bytes += keep_text(&function->name, decoded.name) +
				  keep_text(&function->file, decoded.file) +
				  (is_new ? 2 * sizeof(*function) : 0);
	function->first_line = decoded.first_line;
	if (!function->lines.count && decoded.lines.size) {
		vec_append(&function->lines, decoded.lines.data, decoded.lines.size);
		functions->newer_bytes += function->lines.capacity;
	}
	return is_full;
}

static uint32_t find_frame(struct function_cache *functions, struct profile *profile,
			   const struct interpreted_process *process,
			   const struct interpreted_frame *frame)
{
	struct function_key site = { frame->function_id, process->pid, frame->position },
			    key = { frame->function_id, process->pid };
	const struct known_frame *known = table_find(&functions->frames, &site);

	if (known)
		return known->row;
	const struct function *function =
		table_find(&functions->newer, &key) ?: table_find(&functions->older, &key);

	if (!function || !function->name)
		return NO_INDEX;
	const struct interpreter_file *file = &process->file;
	struct bytes lines = { function->lines.items, function->lines.count };
	struct script_frame script = {
		.runtime = file->file.runtime,
		.function = { function->name, function->file, function->first_line },
		.tier = file->interpreter->has_compiler ? NULL : "Interpreter",
		.line = file->interpreter->line_at
				? file->interpreter->line_at(file->facts, lines,
							     function->first_line, frame->position)
				: frame->position,
	};

	/* Each process has ids of its own, so this can outgrow the profile. */
	if (table_size_bytes(&functions->frames) > GENERATION_BYTES)
		table_deinit(&functions->frames);
	return ((struct known_frame *)table_add(&functions->frames, &site, NULL))->row =
		       runtime_add_frame(profile, script);
}

uint32_t function_cache_frame(struct function_cache *functions, struct profile *profile,
			      const struct interpreted_process *process,
			      const struct interpreted_frame *frame)
{
	struct recent_frame *recent =
		&functions->recent[(frame->function_id ^ frame->position) % RECENT_FRAMES];

	if (recent->function_id != frame->function_id || recent->pid != process->pid ||
	    recent->position != frame->position || recent->row == NO_INDEX)
		*recent = (struct recent_frame){ frame->function_id, process->pid, frame->position,
						 find_frame(functions, profile, process, frame) };
	return recent->row;
}

void function_cache_forget_frames(struct function_cache *functions)
{
	memset(functions->recent, 0, sizeof(functions->recent));
	table_deinit(&functions->frames);
}
