#include "resolve/later.h"

#include "base/text.h"
#include "profile/row_copier.h"
#include "resolve/frames.h"
#include "resolve/libs.h"

/* A frame that may gain a name or a line. */
struct wanting {
	uint32_t lib, relative_address, frame;
};

/* What a frame becomes, in the renamer's `frames`. With a count of 0 it stays. */
struct replacement {
	uint32_t first, count;
};

struct renamer {
	struct profile *profile;
	const struct wanting *batch;
	struct replacement *replacements; /* by frame */
	struct u32_vec frames;
};

static const char *name_of(const struct profile *profile, const struct profile_frame *frame)
{
	return profile_string(profile, profile_func(profile, frame->func)->name);
}

/* The daemon moves a frame to its function's first address, whose line would be a false one. */
static bool is_at_function_start(const struct profile *profile, const struct profile_frame *frame)
{
	return frame->symbol == NO_INDEX && !text_starts_with(name_of(profile, frame), "0x");
}

static bool wants_name(const struct profile *profile, const struct profile_frame *frame)
{
	const struct profile_func *func = profile_func(profile, frame->func);

	return frame->lib != NO_INDEX && frame->relative_address != NO_INDEX &&
	       frame->category != CATEGORY_KERNEL && !frame->inline_depth &&
	       func->source == NO_INDEX && !func->flags &&
	       (!is_at_function_start(profile, frame) ||
		text_starts_with(name_of(profile, frame), "fun_"));
}

static void visit(void *context, size_t index, const struct symbol_info *found)
{
	struct renamer *renamer = context;
	uint32_t row = renamer->batch[index].frame, first = renamer->frames.count;
	struct profile_frame frame = *profile_frame(renamer->profile, row);
	bool by_function = is_at_function_start(renamer->profile, &frame);
	struct source_frame bare = { .function = found->frames[0].function };
	struct symbol_info info = *found;

	if (!info.is_named ||
	    (!info.frames[0].file && strcmp(bare.function, name_of(renamer->profile, &frame)) == 0))
		return;
	if (by_function) {
		info.frames = &bare;
		info.frame_count = 1;
	}
	add_named_frames(renamer->profile, frame, &info, by_function, &renamer->frames);
	renamer->replacements[row] = (struct replacement){ first, renamer->frames.count - first };
}

static void name_batch(struct renamer *renamer, struct symbolizer *symbolizer, size_t count)
{
	struct profile *profile = renamer->profile;
	const struct profile_lib *lib = profile_lib(profile, renamer->batch->lib);
	CLEANUP(object_unrefp)
	struct object *object =
		symbolizer_find_build(symbolizer, profile_string(profile, lib->path) ?: "",
				      profile_string(profile, lib->code_id) ?: "");
	AUTO_FREE uint64_t *addresses = xcalloc(count, sizeof(*addresses));

	if (!object)
		return;
	for (size_t i = 0; i < count; i++)
		addresses[i] = renamer->batch[i].relative_address;
	AUTO_FREE char *debug_path =
		symbolizer_resolve(symbolizer, object, addresses, count, visit, renamer);

	set_debug_path(profile, renamer->batch->lib, debug_path ?: object->path);
}

static void replace_frames(const struct renamer *renamer)
{
	struct profile *profile = renamer->profile;
	CLEANUP(table_deinit) struct table old = profile->stacks;
	AUTO_FREE uint32_t *rows = xcalloc(old.count, sizeof(*rows));

	profile->stacks = TABLE_INIT(struct profile_stack, struct profile_stack);
	for (uint32_t i = 0; i < old.count; i++) {
		struct profile_stack stack = *(struct profile_stack *)table_row(&old, i);
		struct replacement by = renamer->replacements[stack.frame];

		rows[i] = stack.parent == NO_INDEX ? NO_INDEX : rows[stack.parent];
		for (uint32_t depth = 0; depth < (by.count ?: 1); depth++) {
			uint32_t frame =
				by.count ? renamer->frames.items[by.first + depth] : stack.frame;

			rows[i] = profile_add_stack(profile,
						    (struct profile_stack){ rows[i], frame });
		}
	}
	profile_remap_stacks(profile, rows);
	profile_compact(profile);
}

static int compare_wanting(const void *a, const void *b)
{
	const struct wanting *left = a, *right = b;

	return COMPARE(left->lib, right->lib)
		       ?: COMPARE(left->relative_address, right->relative_address);
}

size_t resolve_later(struct profile *profile, struct symbolizer *symbolizer)
{
	CLEANUP(vec_free) VEC(struct wanting) all = { 0 };
	AUTO_FREE struct replacement *replacements =
		xcalloc(profile->frames.count, sizeof(*replacements));
	struct renamer renamer = { profile, .replacements = replacements };
	size_t gainers = 0;

	for (uint32_t row = 0; row < profile->frames.count; row++) {
		const struct profile_frame *frame = profile_frame(profile, row);

		if (wants_name(profile, frame))
			vec_push(&all,
				 (struct wanting){ frame->lib, frame->relative_address, row });
	}
	vec_sort(&all, compare_wanting);
	for (size_t first = 0, count; first < all.count; first += count) {
		size_t earlier = renamer.frames.count;

		renamer.batch = all.items + first;
		count = PARTITION_POINT(i, all.count - first,
					renamer.batch[i].lib == renamer.batch->lib);
		name_batch(&renamer, symbolizer, count);
		gainers += renamer.frames.count > earlier;
	}
	if (gainers)
		replace_frames(&renamer);
	vec_free(&renamer.frames);
	return gainers;
}
