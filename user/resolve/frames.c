#include "resolve/frames.h"

static uint32_t add_func(struct profile *profile, uint32_t lib, const struct source_frame *from)
{
	struct profile_func func = {
		.name = profile_intern(profile, from->function),
		.lib = lib,
		.source = NO_INDEX,
		.line = from->function_line,
	};

	if (from->file)
		func.source = profile_add_source(
			profile, (struct profile_source){ profile_intern(profile, from->file) });
	return profile_add_func(profile, func);
}

void add_named_frames(struct profile *profile, struct profile_frame frame,
		      const struct symbol_info *info, bool by_function, struct u32_vec *rows)
{
	frame.symbol = NO_INDEX;
	if (info->symbol && by_function)
		frame.relative_address = frame_address(info->symbol_relative_address);
	else if (info->symbol && frame.relative_address != NO_INDEX)
		frame.symbol = profile_add_symbol(
			profile, (struct profile_symbol){ frame.lib, info->symbol_relative_address,
							  profile_intern(profile, info->symbol),
							  info->symbol_size_bytes });
	for (size_t depth = 0; depth < info->frame_count && depth <= UINT8_MAX; depth++) {
		frame.func = add_func(profile, frame.lib, &info->frames[depth]);
		frame.line = info->frames[depth].line;
		frame.column = info->frames[depth].column;
		frame.inline_depth = depth;
		vec_push(rows, profile_add_frame(profile, frame));
	}
}
