#include "profile/scripts.h"

bool profile_has_scripts(const struct profile *profile)
{
	table_for_each(const struct profile_func, func, &profile->funcs)
		if (func->flags & FUNC_IS_SCRIPT)
			return true;
	return false;
}

void profile_keep_scripts(struct profile *profile)
{
	CLEANUP(table_deinit) struct table old_stacks = profile->stacks;
	/* What each stack becomes where it ends, and where a script's frame is still to come. */
	AUTO_FREE uint32_t *as_leaf = xcalloc(old_stacks.count, sizeof(*as_leaf));
	AUTO_FREE uint32_t *as_caller = xcalloc(old_stacks.count, sizeof(*as_caller));

	profile->stacks = TABLE_INIT(struct profile_stack, struct profile_stack);
	for (uint32_t i = 0; i < old_stacks.count; i++) {
		struct profile_stack stack = *(struct profile_stack *)table_row(&old_stacks, i);
		const struct profile_frame *frame = profile_frame(profile, stack.frame);
		bool is_script = profile_func(profile, frame->func)->flags & FUNC_IS_SCRIPT;
		uint32_t parent = stack.parent;

		as_caller[i] = stack.parent = parent == NO_INDEX ? NO_INDEX : as_caller[parent];
		if (is_script || frame->category == CATEGORY_LABEL)
			as_caller[i] = profile_add_stack(profile, stack);
		if (!is_script && parent != NO_INDEX)
			stack.parent = as_leaf[parent];
		as_leaf[i] = profile_add_stack(profile, stack);
	}
	profile_remap_stacks(profile, as_leaf);
}
