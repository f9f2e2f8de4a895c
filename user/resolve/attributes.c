#include "resolve/attributes.h"

#include "base/text.h"
#include "profile/attributes.h"

/* Put before a key of Plumbline's own, so that no program can pass for another. */
#define OWN_KEY_PREFIX "app."

/* A process, with the count of its keys; a key of it, with that of its values; or a value. */
struct use {
	struct use_key {
		uint64_t process, key_hash, value_hash; /* the hashes are odd, or 0 */
	} key;
	uint32_t count;
};

struct decoder {
	struct profile *profile;
	const struct published *published;
	struct table uses;
};

struct decoded {
	uint32_t set;
	bool is_known, has_lost;
};

struct pair {
	char *key;
	struct bytes value;
};

struct pair_vec VEC_OF(struct pair);

/* Whether `item` has been seen, or its `group` has room for another. */
static bool admits(struct decoder *decoder, struct use_key group, struct use_key item,
		   uint32_t limit)
{
	if (table_find(&decoder->uses, &item))
		return true;
	struct use *use = table_add(&decoder->uses, &group, NULL);

	if (use->count == limit)
		return false;
	use->count++;
	table_add(&decoder->uses, &item, NULL);
	return true;
}

static bool is_within_limits(struct decoder *decoder, uint32_t process, const struct pair *pair)
{
	if (is_request_key(pair->key))
		return true;
	struct use_key of_key = { process,
				  .key_hash = hash_bytes(pair->key, strlen(pair->key)) | 1 };
	struct use_key of_value = of_key;

	of_value.value_hash = hash_bytes(pair->value.data, pair->value.size) | 1;
	return admits(decoder, (struct use_key){ process }, of_key, PROCESS_KEY_LIMIT) &&
	       admits(decoder, of_key, of_value, KEY_VALUE_LIMIT);
}

static void pairs_free(struct pair_vec *pairs)
{
	vec_for_each(pair, pairs)
		free(pair->key);
	vec_free(pairs);
}

/* Scopes come innermost first, whereas a thread context's later value replaces an earlier one. */
static void add_pair(struct pair_vec *pairs, const char *name, struct bytes value, bool replaces)
{
	AUTO_FREE char *key =
		is_reserved_key(name) ? xasprintf(OWN_KEY_PREFIX "%s", name) : xstrdup(name);

	vec_for_each(pair, pairs) {
		if (strcmp(pair->key, key) == 0) {
			pair->value = replaces ? value : pair->value;
			return;
		}
	}
	vec_push(pairs, (struct pair){ TAKE(key), value });
}

/* An id of zeros is none. The text is kept in the profile. */
static void add_id(struct profile *profile, struct pair_vec *pairs, const char *key,
		   struct bytes id)
{
	char text[2 * offsetof(struct thread_context, span_id) + 1] = "";

	for (size_t i = 0; i < 2 * id.size; i++)
		text[i] = "0123456789abcdef"[id.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
	if (text[strspn(text, "0")])
		add_pair(pairs, key,
			 (struct bytes){ (const uint8_t *)profile_string(
						 profile, profile_intern(profile, text)),
					 strlen(text) },
			 false);
}

/* False if some could not be read. */
static bool read_pairs(struct decoder *decoder, const struct published_copy *copy,
		       struct pair_vec *pairs)
{
	const size_t trace_bytes = offsetof(struct thread_context, span_id);
	const struct published_keys *keys =
		table_find(&decoder->published->keys, &copy->key.process);
	struct published_pair each = { { published_entries(decoder->published, copy) } };
	bool is_whole = !copy->key.is_partial;

	while (published_next(&each)) {
		if (each.kind == PAIR_NAMED && each.key.size) {
			AUTO_FREE char *key =
				text_repaired((const char *)each.key.data, each.key.size);

			add_pair(pairs, key, each.value, false);
		} else if (each.kind == PAIR_NUMBERED && keys &&
			   each.key_number < keys->names.count &&
			   *keys->names.items[each.key_number]) {
			add_pair(pairs, keys->names.items[each.key_number], each.value, true);
		} else if (each.kind == PAIR_IDS) {
			add_id(decoder->profile, pairs, ATTRIBUTE_TRACE_ID,
			       bytes_slice(each.value, 0, trace_bytes));
			add_id(decoder->profile, pairs, ATTRIBUTE_SPAN_ID,
			       bytes_slice(each.value, trace_bytes, each.value.size - trace_bytes));
		} else {
			is_whole = false;
		}
	}
	return is_whole;
}

static int last_key_first(const void *a, const void *b)
{
	return strcmp(((const struct pair *)b)->key, ((const struct pair *)a)->key);
}

static struct decoded decode(struct decoder *decoder, const struct published_copy *copy)
{
	struct profile *profile = decoder->profile;
	CLEANUP(pairs_free) struct pair_vec pairs = { 0 };
	struct decoded result = { NO_ATTRIBUTES, true, !read_pairs(decoder, copy, &pairs) };

	/* In this order, each pair adds one row and leaves none unused. */
	vec_sort(&pairs, last_key_first);
	vec_for_each(pair, &pairs) {
		uint32_t before = result.set;

		if (!pair->value.size)
			continue;
		if (is_within_limits(decoder, copy->key.process, pair))
			result.set = profile_set_attribute(
				profile, before, pair->key,
				string_table_intern_bytes(&profile->strings,
							  (const char *)pair->value.data,
							  pair->value.size));
		result.has_lost |= result.set == before;
	}
	return result;
}

void resolve_attributes(struct profile *profile, const struct published *published)
{
	if (!published->shares.count)
		return;
	struct decoder decoder = { profile, published, TABLE_INIT(struct use_key, struct use) };
	AUTO_FREE struct decoded *all =
		xcalloc(PUBLISHED_FIRST + published->copies.count, sizeof(*all));
	uint64_t lacking = 0;

	all[NO_ATTRIBUTES].is_known = true;
	all[PUBLISHED_DROPPED] = (struct decoded){ NO_ATTRIBUTES, true, true };
	vec_for_each(thread, &profile->threads) {
		vec_for_each(sample, &thread->samples) {
			struct decoded *decoded = &all[sample->attributes];

			if (!decoded->is_known)
				*decoded = decode(&decoder,
						  published_copy(published, sample->attributes));
			sample->attributes = decoded->set;
			lacking += decoded->has_lost;
		}
	}
	table_deinit(&decoder.uses);
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_DROPPED_ATTRIBUTES, "integer",
				(double)lacking);
}
