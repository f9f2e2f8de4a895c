/*
 * What an unwinder keeps between walks: the sites, which its family shares, and the tables from
 * which it derives those that are missing. The tables are dropped when they have grown too large.
 */
#pragma once

#include "unwind/site_cache.h"
#include "unwind/unwind.h"

enum {
	FRAME_LIMIT = 1 << 16
};

/* Where a frame saved its caller's registers. They are only read if a later rule needs them. */
struct deferred_restore {
	uint64_t return_slot_address;
	union site_words at;
};

struct unwinder {
	const struct arch *arch;
	struct site_cache *cache;
	struct unwinder *next; /* in the family, whose first owns the cache */
	bool has_missed;       /* this walk needs something that it may not fetch */

	struct analysis_scratch *scratch; /* NULL if it derives nothing */
	pthread_mutex_t tables_lock;
	struct table tables; /* by object serial */
	size_t tables_bytes;
	bool has_stale_tables; /* atomic: an object was forgotten while they were in use */

	uint8_t expressions[RULE_EXPRESSION_BYTES]; /* of the rule at hand */
	struct unwind_frame frames[FRAME_LIMIT];
	struct deferred_restore deferred[FRAME_LIMIT];
};

struct site unwinder_derive_site(struct unwinder *unwinder, const struct arch *arch,
				 struct object *object, uint64_t key);
/* Only for one that derives. The rule's expressions must not be used. */
bool unwinder_table_rule(struct unwinder *unwinder, struct object *object,
			 uint64_t relative_address, struct rule *rule);

/* An empty way of the cache has serial 0. */
static inline uint32_t site_serial(const struct object *object)
{
	return (uint32_t)object->serial + 1;
}

static inline void unwinder_find_site(struct unwinder *unwinder, const struct arch *arch,
				      struct object *object, uint64_t relative_address,
				      unsigned int kind, union site_words *found)
{
	uint64_t key = relative_address << SITE_KIND_BITS | kind;

	if (!site_cache_find(unwinder->cache, key, site_serial(object), found))
		found->site = unwinder_derive_site(unwinder, arch, object, key);
}

static inline struct site unwinder_site(struct unwinder *unwinder, const struct arch *arch,
					struct object *object, uint64_t relative_address,
					unsigned int kind)
{
	union site_words found;

	unwinder_find_site(unwinder, arch, object, relative_address, kind, &found);
	return found.site;
}
