#include "runtime/python/layouts.h"

#include "base/memory.h"

enum {
	FIRST_MINOR = 9,
	FIRST_DESCRIBED_MINOR = 13,
	LEVEL_CANDIDATE = 0xc, /* from which on a version's structures no longer change */
};

/* clang-format off */
#define OBJECTS .object_type = 8, .object_length = 16, .type_sizes = 32, .bytes_data = 32, \
	.string_state = 32, .string_state_shift = 2, .thread_next = 8
#define SINGLE_RUNS OBJECTS, .runs = PYTHON_RUNS_SINGLE, \
	.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8, \
	.thread_id = 176, .thread_top = 24, \
	.frame_code = 32, .frame_previous = 24, .frame_bytes = 112, \
	.code_file = 104, .code_name = 112, .code_lines = 120, \
	.code_first_line = 40, .code_bytes = 176, \
	.ascii_data = 48, .unicode_data = 72
#define C_FRAMES OBJECTS, .has_c_frames = true, \
	.runtime_interpreters = 40, .interpreter_next = 0, .thread_top = 56, \
	.frame_instruction = 56, .frame_bytes = 72, \
	.code_file = 112, .code_name = 128, .code_lines = 136

/* The versions that do not describe themselves. */
static const struct python_layout layouts[FIRST_DESCRIBED_MINOR] = {
	[9] = { SINGLE_RUNS, .frame_instruction = 104 },
	[10] = { SINGLE_RUNS, .frame_instruction = 96 },
	[11] = {
		C_FRAMES, .runs = PYTHON_RUNS_FLAGGED,
		.interpreter_threads = 16, .thread_id = 152,
		.c_frame_frame = 8, .c_frame_previous = 16,
		.frame_code = 32, .frame_previous = 48, .frame_owner = 69,
		.code_first_line = 72, .code_first_traceable = 168, .code_bytes = 184,
		.ascii_data = 48, .unicode_data = 72,
	},
	[12] = {
		C_FRAMES, .runs = PYTHON_RUNS_ENTERED,
		.interpreter_threads = 72, .thread_id = 136,
		.c_frame_frame = 0,
		.frame_code = 0, .frame_previous = 8, .frame_owner = 70,
		.code_first_line = 68, .code_first_traceable = 176, .code_bytes = 192,
		.code_version = 92,
		.ascii_data = 40, .unicode_data = 56,
	},
};
/* clang-format on */

/*
 * _PyRuntime begins with _Py_DebugOffsets, which is words in groups. Their order stays the same
 * within a minor version. This has the number of the first word of each group that has moved.
 */
struct word_places {
	uint8_t thread, thread_id, frame, code, object, type, bytes, string;
	bool may_be_free_threaded;
};

static const struct word_places places_by_minor[] = {
	[13] = { 19, 24, 28, 34, 44, 46, 64, 67, true },
	[14] = { 22, 27, 31, 39, 50, 52, 74, 77, true },
	[15] = { 22, 30, 39, 47, 58, 60, 86, 89, false },
};

/* clang-format off */
enum {
	WORD_VERSION = 1, WORD_FREE_THREADED = 2, WORD_INTERPRETERS = 5,
	WORD_INTERPRETER_NEXT = 8, WORD_INTERPRETER_THREADS = 9,
	/* Within their groups. */
	THREAD_NEXT = 2, THREAD_FRAME = 4,
	FRAME_PREVIOUS = 1, FRAME_CODE, FRAME_INSTRUCTION, FRAME_LOCALS, FRAME_OWNER, FRAME_COPY = 7,
	CODE_FILE = 1, CODE_NAME = 3, CODE_LINES, CODE_FIRST_LINE, CODE_LOCAL_NAMES = 7,
	CODE_INSTRUCTIONS = 9, CODE_COPIES,
	OBJECT_TYPE = 1, TYPE_NAME = 1, BYTES_LENGTH = 1, BYTES_DATA,
	STRING_STATE = 1, STRING_LENGTH, STRING_ASCII_DATA,
};
/* clang-format on */

struct words {
	struct bytes bytes;
	bool is_strange;
};

static uint64_t word_at(struct words *words, size_t number, uint64_t least, uint64_t most)
{
	struct reader reader = reader_at(words->bytes, number * sizeof(uint64_t));
	uint64_t word = reader_u64(&reader);

	words->is_strange |= reader.failed || word < least || word > most;
	return word;
}

/* The offset of a field, or of one `beyond` bytes from it that is not listed itself. */
static uint8_t offset_near(struct words *words, size_t number, int beyond)
{
	return word_at(words, number, beyond < 0 ? -beyond : 0, UINT8_MAX - 16) + beyond;
}

static uint8_t offset_at(struct words *words, size_t number)
{
	return offset_near(words, number, 0);
}

static bool read_layout(uint32_t version, struct words *words, struct python_layout *out)
{
	unsigned int minor = version >> 16 & 0xff;
	const struct word_places *at = &places_by_minor[minor];
	bool has_copies =
		word_at(words, WORD_FREE_THREADED, 0, at->may_be_free_threaded) && minor > 13;

	word_at(words, WORD_VERSION, version, version);
	*out = (struct python_layout){
		.runs = PYTHON_RUNS_ENTERED,
		.has_base_frame = minor > 14,
		.string_state_shift = has_copies ? 8 : 2,
	};
	out->runtime_interpreters = word_at(words, WORD_INTERPRETERS, 1, UINT16_MAX);
	out->interpreter_next = word_at(words, WORD_INTERPRETER_NEXT, 0, UINT16_MAX);
	out->interpreter_threads = word_at(words, WORD_INTERPRETER_THREADS, 1, UINT16_MAX);
	out->thread_next = offset_at(words, at->thread + THREAD_NEXT);
	out->thread_top = offset_at(words, at->thread + THREAD_FRAME);
	out->thread_id = offset_at(words, at->thread_id);
	out->frame_code = offset_at(words, at->frame + FRAME_CODE);
	out->frame_previous = offset_at(words, at->frame + FRAME_PREVIOUS);
	out->frame_instruction = offset_at(words, at->frame + FRAME_INSTRUCTION);
	out->frame_owner = offset_at(words, at->frame + FRAME_OWNER);
	out->frame_copy = has_copies ? offset_at(words, at->frame + FRAME_COPY) : 0;
	out->frame_bytes = offset_at(words, at->frame + FRAME_LOCALS);
	out->code_file = offset_at(words, at->code + CODE_FILE);
	out->code_name = offset_at(words, at->code + CODE_NAME);
	out->code_lines = offset_at(words, at->code + CODE_LINES);
	out->code_first_line = offset_at(words, at->code + CODE_FIRST_LINE);
	out->code_version = offset_near(words, at->code + CODE_LOCAL_NAMES, -4);
	out->code_copies = has_copies ? offset_at(words, at->code + CODE_COPIES) : 0;
	out->code_first_traceable =
		offset_near(words, at->code + (has_copies ? CODE_COPIES : CODE_INSTRUCTIONS), -16);
	out->code_bytes = offset_at(words, at->code + CODE_INSTRUCTIONS);
	out->object_type = offset_at(words, at->object + OBJECT_TYPE);
	out->object_length = offset_at(words, at->bytes + BYTES_LENGTH);
	out->type_sizes = offset_near(words, at->type + TYPE_NAME, 8);
	out->bytes_data = offset_at(words, at->bytes + BYTES_DATA);
	out->string_state = offset_at(words, at->string + STRING_STATE);
	out->ascii_data = offset_at(words, at->string + STRING_ASCII_DATA);
	out->unicode_data = offset_near(words, at->string + STRING_ASCII_DATA, 16);
	/* Words that have moved would not agree. */
	word_at(words, at->string + STRING_LENGTH, out->object_length, out->object_length);
	word_at(words, at->bytes + BYTES_LENGTH, out->object_type + 8, out->object_type + 8);
	return !words->is_strange;
}

bool python_find_layout(uint32_t version, struct bytes runtime, struct python_layout *out)
{
	unsigned int minor = version >> 16 & 0xff;

	if (version >> 24 != 3 || minor < FIRST_MINOR || minor >= ARRAY_SIZE(places_by_minor) ||
	    (version >> 4 & 0xf) < LEVEL_CANDIDATE)
		return false;
	if (minor < FIRST_DESCRIBED_MINOR)
		*out = layouts[minor];
	else if (!read_layout(version, &(struct words){ runtime }, out))
		return false;
	out->minor = minor;
	return true;
}
