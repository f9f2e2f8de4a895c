#include "runtime/runtime.h"

#include "base/text.h"

static const struct runtime *const runtimes[] = { &runtime_python, &runtime_php, &runtime_ruby,
						  &runtime_v8, &runtime_hotspot };

const struct runtime runtime_unknown = { .name = "JIT", .color = "purple" };

struct runtime_file *runtime_in(const struct object *object)
{
	struct runtime_file *file = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes) && !file; i++)
		file = runtimes[i]->recognize(object);
	return file;
}

bool runtime_is_source(const char *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		const char *const *endings = runtimes[i]->source_endings;

		for (size_t j = 0; j < ARRAY_SIZE(runtimes[i]->source_endings) && endings[j]; j++)
			if (text_ends_with(file, endings[j]))
				return true;
	}
	return false;
}

const struct runtime *runtime_describe(char *name, struct script_code *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->describe && runtimes[i]->describe(name, code))
			return runtimes[i];
	return NULL;
}

uint32_t runtime_add_frame(struct profile *profile, struct script_frame frame)
{
	uint8_t category = profile_add_category(profile, frame.runtime->name, frame.runtime->color);
	struct profile_func func = {
		.name = profile_intern(profile, frame.function.name),
		.lib = NO_INDEX,
		.source = NO_INDEX,
		.line = frame.function.line,
		.flags = frame.is_stub ? 0 : FUNC_IS_SCRIPT,
	};

	if (frame.function.file)
		func.source = profile_add_source(profile, (struct profile_source){ profile_intern(
								  profile, frame.function.file) });
	struct profile_frame row = {
		.func = profile_add_func(profile, func),
		.lib = NO_INDEX,
		.relative_address = NO_INDEX,
		.symbol = NO_INDEX,
		.line = frame.line,
		.category = category,
		.subcategory =
			frame.tier ? profile_add_subcategory(profile, category, frame.tier) : 0,
		.inline_depth = frame.inline_depth,
	};

	return profile_add_frame(profile, row);
}

uint32_t runtime_copy_frame(struct profile *profile, const struct profile *from, uint32_t row)
{
	const struct profile_frame *frame = profile_frame(from, row);
	const struct profile_func *func = profile_func(from, frame->func);
	const struct profile_category *category = &from->categories.items[frame->category];
	struct script_frame copy = {
		.runtime = &(struct runtime){ profile_string(from, category->name),
					      profile_string(from, category->color) },
		.function = { profile_string(from, func->name), NULL, func->line },
		.tier = profile_string(from, category->subcategories.items[frame->subcategory]),
		.line = frame->line,
		.inline_depth = frame->inline_depth,
		.is_stub = !(func->flags & FUNC_IS_SCRIPT),
	};

	if (func->source != NO_INDEX)
		copy.function.file =
			profile_string(from, profile_source(from, func->source)->filename);
	return runtime_add_frame(profile, copy);
}

void runtime_advise(struct profile *profile, const struct runtime *runtime, const char *advice)
{
	string_id text = profile_intern(profile, advice);
	size_t earlier = 0;

	vec_for_each(fact, &profile->facts) {
		if (fact->text == text)
			return;
		earlier += strcmp(profile_string(profile, fact->section), "Advice") == 0;
	}
	AUTO_FREE char *label = xasprintf("%zu. %s", earlier + 1, runtime->name);

	profile_add_text_fact(profile, "Advice", label, advice);
}
