#include "profile/inlines.h"

void profile_fold_inlines(struct profile *profile)
{
	CLEANUP(table_deinit) struct table old_stacks = profile->stacks;
	AUTO_FREE uint32_t *new_stacks = xcalloc(old_stacks.count, sizeof(*new_stacks));

	profile->stacks = TABLE_INIT(struct profile_stack, struct profile_stack);
	for (uint32_t i = 0; i < old_stacks.count; i++) {
		struct profile_stack stack = *(struct profile_stack *)table_row(&old_stacks, i);

		if (stack.parent != NO_INDEX)
			stack.parent = new_stacks[stack.parent];
		bool is_folded = profile_frame(profile, stack.frame)->inline_depth &&
				 stack.parent != NO_INDEX &&
				 profile_leaf(profile, stack.parent)->category != CATEGORY_LABEL;

		new_stacks[i] = is_folded ? stack.parent : profile_add_stack(profile, stack);
	}
	profile_remap_stacks(profile, new_stacks);
}
