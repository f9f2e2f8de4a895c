#include "support/test.h"

#include "profile/labels.h"
#include "support/describe.h"
#include "support/synthetic.h"

static void add_label(struct label_vec *labels, const char *name, const char *prefix)
{
	vec_push(labels, (struct label){ xstrdup(name) });
	vec_push(&vec_last(labels)->prefixes, xstrdup(prefix));
}

/* Each name in `words` is a frame. One with `js` in it is a script's; all are from file.c. */
static void check_labelling(const struct label_vec *labels, const char *words, const char *expected)
{
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	CLEANUP(string_vec_free) struct string_vec names = { 0 };
	struct profile_source source = { profile_intern(profile, "file.c") };
	AUTO_FREE char *copy = xstrdup(words);
	uint32_t stack = NO_INDEX;

	for (char *word, *rest = copy; (word = strsep(&rest, " "));) {
		struct profile_func func = { profile_intern(profile, word), NO_INDEX,
					     profile_add_source(profile, source), 0,
					     strstr(word, "js") ? FUNC_IS_SCRIPT : 0 };
		struct profile_frame frame = { profile_add_func(profile, func), NO_INDEX, NO_INDEX,
					       NO_INDEX, .category = CATEGORY_USER };

		stack = profile_add_stack(
			profile,
			(struct profile_stack){ stack, profile_add_frame(profile, frame) });
	}
	struct sample_vec *samples = &vec_extend(&profile->threads, 1)->samples;

	vec_push(samples, (struct profile_sample){ .stack = stack, .value = 1 });
	labels_apply(profile, labels);
	for (stack = samples->items[0].stack; stack != NO_INDEX;
	     stack = profile_stack(profile, stack)->parent) {
		uint32_t func = profile_frame(profile, profile_stack(profile, stack)->frame)->func;

		vec_splice(&names, 0, 0, 1);
		names.items[0] =
			xstrdup(profile_string(profile, profile_func(profile, func)->name));
	}
	AUTO_FREE char *actual = string_vec_join(&names, " ");

	assert_string_equal(actual, expected);
}

TEST(labels_follow_the_documented_rules)
{
	CLEANUP(labels_free) struct label_vec labels = { 0 };

	add_label(&labels, "A", "a");
	add_label(&labels, "B", "b");
	add_label(&labels, "Never", "ab");
	add_label(&labels, "Main", "main (file.c)");
	check_labelling(&labels, "a1 a2 b1 a2", "A a1 a2 B b1 A a2");
	check_labelling(&labels, "ab x a", "A ab x a");
	check_labelling(&labels, "a js a", "A a js A a");
	check_labelling(&labels, "a ajs a", "A a ajs A a");
	check_labelling(&labels, "ajs a", "A ajs a");
	check_labelling(&labels, "js x b", "js x B b");
	check_labelling(&labels, "main_loop main", LABEL_CATCH_ALL " main_loop Main main");
}

static struct label_vec random_labels(const struct profile *profile, uint64_t *seed)
{
	struct label_vec labels = { 0 };

	for (uint32_t left = 1 + random_below(seed, 6); left; left--) {
		uint32_t func = random_below(seed, profile->funcs.count);
		const char *name = profile_string(profile, profile_func(profile, func)->name);
		AUTO_FREE char *prefix = xstrndup(name, 1 + random_below(seed, 8));

		add_label(&labels, (char[]){ 'A' + random_below(seed, 4), 0 }, prefix);
	}
	return labels;
}

/* Returns how many there were. */
static uint32_t remove_label_frames(struct profile *profile)
{
	uint32_t count = profile->stacks.count, removed = 0;
	AUTO_FREE uint32_t *bare = xcalloc(count, sizeof(*bare));

	for (uint32_t i = 0; i < count; i++) {
		struct profile_stack stack = *profile_stack(profile, i);
		bool is_label = profile_frame(profile, stack.frame)->category == CATEGORY_LABEL;

		if (stack.parent != NO_INDEX)
			stack.parent = bare[stack.parent];
		bare[i] = is_label ? stack.parent : profile_add_stack(profile, stack);
		removed += is_label;
	}
	profile_remap_stacks(profile, bare);
	return removed;
}

TEST(labelling_again_replaces_and_removing_labels_restores_the_original)
{
	for (uint64_t round = 0, seed = 1; round < 30; round++) {
		struct synthetic_options options = { round, 300, round % 2 };
		CLEANUP(profile_destroyp) struct profile *original = synthetic_profile(options);
		CLEANUP(profile_destroyp) struct profile *once = synthetic_profile(options);
		CLEANUP(profile_destroyp) struct profile *twice = synthetic_profile(options);
		CLEANUP(labels_free) struct label_vec first = random_labels(original, &seed);
		CLEANUP(labels_free) struct label_vec second = random_labels(original, &seed);

		labels_apply(once, &second);
		labels_apply(twice, &first);
		labels_apply(twice, &second);
		assert_same_profile(twice, once);
		assert_true(remove_label_frames(once) > 0);
		assert_same_profile(once, original);
	}
}
