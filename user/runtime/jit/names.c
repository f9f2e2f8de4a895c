#include "runtime/jit/names.h"

#include "runtime/jit/formats.h"

static char *read_name(struct jit_history *history, const struct jit_load *load)
{
	if (!load->name_offset)
		return xstrdup("");
	struct bytes bytes =
		file_buffer_bytes(&history->buffer, load->name_offset, JIT_NAME_LIMIT_BYTES);
	char *name = xstrndup((const char *)bytes.data, bytes.size);

	if (!history->is_dump)
		name[strcspn(name, "\r\n")] = '\0';
	return name;
}

static bool all_are_named(struct jit_history *history, struct jit_candidates candidates,
			  const char *name)
{
	for (size_t i = 1; i < candidates.count; i++) {
		AUTO_FREE char *other = read_name(history, &candidates.loads[i]);

		if (strcmp(name, other) != 0)
			return false;
	}
	return true;
}

/* A line in another file is that of an inlined function, whose name the file does not give. */
static void add_line(struct jit_history *history, const struct jit_load *load, uint64_t offset,
		     struct script_frame *frame)
{
	struct jit_line line = jitdump_line(history, load, offset);

	if (!line.line)
		return;
	frame->function.file = frame->function.file ?: line.file;
	if (text_ends_with(line.file, frame->function.file) && line.line >= frame->function.line)
		frame->line = line.line;
}

struct jit_answer jit_name(struct jit_history *history, const struct runtime *runtime,
			   struct profile *profile, uint64_t runtime_address, int64_t time_ns)
{
	struct jit_candidates candidates = jit_history_find(history, runtime_address, time_ns);
	struct jit_answer answer = { .from_ns = candidates.from_ns,
				     .until_ns = candidates.until_ns };
	const struct jit_load *load = candidates.loads;
	AUTO_FREE char *name = candidates.count ? read_name(history, load) : NULL;

	if (!name || !*name || !all_are_named(history, candidates, name))
		return answer;
	struct script_code code = { { { name } }, 1 };
	const struct runtime *speller = runtime_describe(name, &code);

	answer.is_stand_in = code.is_stand_in;
	for (; answer.frame_count < code.function_count; answer.frame_count++) {
		struct script_frame frame = {
			.runtime = speller ?: runtime ?: &runtime_unknown,
			.function = code.functions[answer.frame_count],
			.tier = !speller && runtime ? "Runtime" : code.tier,
			.inline_depth = answer.frame_count,
			.is_stub = !speller && runtime,
		};

		if (load->lines_offset && candidates.count == 1 && code.function_count == 1 &&
		    !code.has_false_lines && !frame.is_stub)
			add_line(history, load,
				 runtime_address - load->start + code.line_shift_bytes, &frame);
		answer.frames[answer.frame_count] = runtime_add_frame(profile, frame);
	}
	return answer;
}
