#include "profile/labels.h"

#include "base/text.h"

/* What labelling needs to know of a function. */
struct func_match {
	uint32_t label_frame; /* of the first label that matches, or none */
	bool is_script;
};

void labels_free(struct label_vec *labels)
{
	vec_for_each(label, labels) {
		free(label->name);
		string_vec_free(&label->prefixes);
	}
	vec_free(labels);
}

static uint32_t add_label_frame(struct profile *profile, const char *name)
{
	return profile_add_label_frame(profile, name, CATEGORY_LABEL, FUNC_RELEVANT_FOR_SCRIPT);
}

static const struct label *find_label(const struct label_vec *labels, const char *text)
{
	vec_for_each(label, labels)
		vec_for_each(prefix, &label->prefixes)
			if (text_starts_with(text, *prefix))
				return label;
	return NULL;
}

static struct func_match match_func(struct profile *profile, const struct label_vec *labels,
				    struct profile_func func)
{
	const char *text = profile_string(profile, func.name);
	AUTO_FREE char *with_file = NULL;

	if (func.source != NO_INDEX) {
		string_id file = profile_source(profile, func.source)->filename;

		with_file = xasprintf("%s (%s)", text, profile_string(profile, file));
	}
	const struct label *label = find_label(labels, with_file ?: text);

	return (struct func_match){
		.label_frame = label ? add_label_frame(profile, label->name) : NO_INDEX,
		.is_script = func.flags & (FUNC_IS_SCRIPT | FUNC_RELEVANT_FOR_SCRIPT),
	};
}

static uint32_t push_frame(struct profile *profile, uint32_t parent, uint32_t frame)
{
	return profile_add_stack(profile, (struct profile_stack){ parent, frame });
}

/* Adds `frame` below `parent`, after a label if it calls for one, and updates the one in force. */
static uint32_t push_labelled(struct profile *profile, uint32_t parent, uint32_t frame,
			      struct func_match match, uint32_t *in_force)
{
	if (match.label_frame != NO_INDEX && match.label_frame != *in_force) {
		*in_force = match.label_frame;
		parent = push_frame(profile, parent, match.label_frame);
	} else if (match.is_script) {
		*in_force = NO_INDEX;
	} else if (parent == NO_INDEX) {
		parent = push_frame(profile, parent, add_label_frame(profile, LABEL_CATCH_ALL));
	}
	return push_frame(profile, parent, frame);
}

void labels_apply(struct profile *profile, const struct label_vec *labels)
{
	if (!labels->count)
		return;
	CLEANUP(table_deinit) struct table old_stacks = profile->stacks;
	uint32_t func_count = profile->funcs.count;
	AUTO_FREE struct func_match *matches = xcalloc(func_count, sizeof(*matches));
	AUTO_FREE uint32_t *new_stacks = xcalloc(old_stacks.count, sizeof(*new_stacks));
	AUTO_FREE uint32_t *in_force = xcalloc(old_stacks.count, sizeof(*in_force));

	for (uint32_t i = 0; i < func_count; i++)
		matches[i] = match_func(profile, labels, *profile_func(profile, i));
	profile->stacks = TABLE_INIT(struct profile_stack, struct profile_stack);
	for (uint32_t i = 0; i < old_stacks.count; i++) {
		const struct profile_stack *old = table_row(&old_stacks, i);
		struct profile_frame frame = *profile_frame(profile, old->frame);
		bool is_root = old->parent == NO_INDEX;

		new_stacks[i] = is_root ? NO_INDEX : new_stacks[old->parent];
		in_force[i] = is_root ? NO_INDEX : in_force[old->parent];
		if (frame.category != CATEGORY_LABEL)
			new_stacks[i] = push_labelled(profile, new_stacks[i], old->frame,
						      matches[frame.func], &in_force[i]);
	}
	profile_remap_stacks(profile, new_stacks);
}
