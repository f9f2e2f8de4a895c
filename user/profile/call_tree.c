#include "profile/call_tree.h"

uint32_t *call_tree_sizes(const struct profile *profile)
{
	uint32_t *sizes = xcalloc(profile->stacks.count, sizeof(*sizes));

	for (uint32_t stack = profile->stacks.count; stack--;) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		sizes[stack]++;
		if (parent != NO_INDEX)
			sizes[parent] += sizes[stack];
	}
	return sizes;
}

uint32_t *call_tree_places(const struct profile *profile, const uint32_t *sizes,
			   const uint32_t *order)
{
	uint32_t count = profile->stacks.count, roots_end = count;
	AUTO_FREE uint32_t *ends =
		xcalloc(count, sizeof(*ends)); /* of the room left for children */
	uint32_t *places = xcalloc(count, sizeof(*places));

	for (uint32_t i = 0; i < count; i++) {
		uint32_t stack = order ? order[i] : i,
			 parent = profile_stack(profile, stack)->parent;
		uint32_t *end = parent == NO_INDEX ? &roots_end : &ends[parent];

		ends[stack] = *end;
		places[stack] = *end -= sizes[stack];
	}
	return places;
}

uint32_t *call_tree_paths(const struct profile *profile, const uint32_t *name_of_func,
			  const bool *is_wanted, struct table *paths)
{
	uint32_t *rows = xcalloc(profile->stacks.count, sizeof(*rows));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;
		struct call_path path = { parent == NO_INDEX ? NO_INDEX : rows[parent],
					  name_of_func[profile_leaf(profile, stack)->func] };

		rows[stack] = !is_wanted || is_wanted[stack] ? table_intern(paths, &path, NULL)
							     : NO_INDEX;
	}
	return rows;
}
