/* The layouts of CPython's structures. A test compares them with each version's headers. */
#include "runtime/python/recognize.h"

/* clang-format off */
static const struct python_layout layouts[] = {
	[11] = {
		.runtime_interpreters = 40,
		.interpreter_next = 0, .interpreter_threads = 16,
		.thread_id = 152, .thread_top = 56,
		.has_c_frames = true, .c_frame_frame = 8, .c_frame_previous = 16,
		.frame_code = 32, .frame_previous = 48, .frame_owner = 69,
		.code_first_line = 72, .code_first_traceable = 168, .code_instructions = 184,
		.ascii_data = 48, .unicode_data = 72,
	},
	[12] = {
		.runtime_interpreters = 40,
		.interpreter_next = 0, .interpreter_threads = 72,
		.thread_id = 136, .thread_top = 56,
		.has_c_frames = true, .c_frame_frame = 0,
		.frame_code = 0, .frame_previous = 8, .frame_owner = 70,
		.code_first_line = 68, .code_first_traceable = 176, .code_instructions = 192,
		.code_version = 92,
		.ascii_data = 40, .unicode_data = 56,
	},
	[13] = {
		.runtime_interpreters = 632,
		.interpreter_next = 7264, .interpreter_threads = 7344,
		.thread_id = 152, .thread_top = 72,
		.frame_code = 0, .frame_previous = 8, .frame_owner = 70,
		.code_first_line = 68, .code_first_traceable = 184, .code_instructions = 200,
		.code_version = 92,
		.ascii_data = 40, .unicode_data = 56,
	},
};
/* clang-format on */

const struct python_layout *python_layout_of(unsigned int minor)
{
	return minor < ARRAY_SIZE(layouts) && layouts[minor].thread_id ? &layouts[minor] : NULL;
}
