#include "runtime/python/functions.h"

#include "runtime/python/code.h"
#include "runtime/runtime.h"

enum {
	GENERATION_BYTES = 2 << 20
};

/* With the pid in it, no process can rename another's functions. */
struct code_key {
	uint64_t code_id;
	uint32_t pid;
	uint32_t offset; /* 0 for a function */
};

struct function {
	struct code_key key;
	char *name, *file;
	struct byte_vec lines;
	int32_t first_line;
};

struct known_frame {
	struct code_key key;
	uint32_t row;
};

void python_functions_init(struct python_functions *functions)
{
	*functions = (struct python_functions){
		.newer = TABLE_INIT(struct code_key, struct function),
		.older = TABLE_INIT(struct code_key, struct function),
		.frames = TABLE_INIT(struct code_key, struct known_frame),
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

void python_functions_deinit(struct python_functions *functions)
{
	free_generation(&functions->newer);
	free_generation(&functions->older);
	table_deinit(&functions->frames);
}

bool python_functions_add(struct python_functions *functions, const struct python_layout *layout,
			  const struct python_code_event *event, size_t size_bytes)
{
	struct reader reader = { { event->parts,
				   size_bytes - offsetof(struct python_code_event, parts) } };
	struct bytes name = reader_take(&reader, event->part_bytes[PYTHON_PART_NAME]);
	struct bytes file = reader_take(&reader, event->part_bytes[PYTHON_PART_FILE]);
	struct bytes lines = reader_take(&reader, event->part_bytes[PYTHON_PART_LINES]);
	bool is_full = functions->newer_bytes > GENERATION_BYTES, is_new;

	if (is_full) {
		free_generation(&functions->older);
		struct table emptied = functions->older;

		functions->older = functions->newer;
		functions->newer = emptied;
		functions->newer_bytes = 0;
	}
	struct function *function =
		table_add(&functions->newer,
			  &(struct code_key){ event->code_id, event->header.pid }, &is_new);

	/* A part that was not in memory may come with a later event. */
	function->name = function->name ?: python_decode_string(name, layout);
	function->file = function->file ?: python_decode_string(file, layout);
	function->first_line = event->first_line;
	functions->newer_bytes += is_new ? 2 * sizeof(*function) + name.size + file.size : 0;
	if (!function->lines.count && lines.size) {
		vec_append(&function->lines, lines.data, lines.size);
		functions->newer_bytes += function->lines.capacity;
	}
	return is_full;
}

static uint32_t find_frame(struct python_functions *functions, struct profile *profile,
			   uint32_t pid, const struct python_frame *frame)
{
	struct code_key site = { frame->code_id, pid, frame->offset },
			key = { frame->code_id, pid };
	const struct known_frame *known = table_find(&functions->frames, &site);

	if (known)
		return known->row;
	const struct function *function =
		table_find(&functions->newer, &key) ?: table_find(&functions->older, &key);

	if (!function || !function->name)
		return NO_INDEX;
	struct bytes lines = { function->lines.items, function->lines.count };
	struct script_frame script = {
		.runtime = &runtime_python,
		.function = { function->name, function->file,
			      function->first_line > 0 ? function->first_line : 0 },
		.tier = "Interpreter",
		.line = python_decode_line(lines, function->first_line, frame->offset),
	};

	/* Each process has ids of its own, so this can outgrow the profile. */
	if (table_size_bytes(&functions->frames) > GENERATION_BYTES)
		table_deinit(&functions->frames);
	return ((struct known_frame *)table_add(&functions->frames, &site, NULL))->row =
		       runtime_add_frame(profile, script);
}

uint32_t python_functions_frame(struct python_functions *functions, struct profile *profile,
				uint32_t pid, const struct python_frame *frame)
{
	struct python_recent_frame *recent =
		&functions->recent[(frame->code_id ^ frame->offset) % PYTHON_RECENT_FRAMES];

	if (recent->code_id != frame->code_id || recent->pid != pid ||
	    recent->offset != frame->offset || recent->row == NO_INDEX)
		*recent =
			(struct python_recent_frame){ frame->code_id, pid, frame->offset,
						      find_frame(functions, profile, pid, frame) };
	return recent->row;
}

void python_functions_forget_frames(struct python_functions *functions)
{
	memset(functions->recent, 0, sizeof(functions->recent));
	table_deinit(&functions->frames);
}
