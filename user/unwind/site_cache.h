/*
 * Remembers sites by object and relative address, so that every process shares them. Its memory is
 * bounded: sites replace one another, and tables are dropped when they have grown too large.
 */
#pragma once

#include "base/table.h"
#include "unwind/site.h"

enum {
	SITE_SET_BITS = 14
};

/* One line of the processor's cache. */
struct site_set {
	struct site ways[2];
} __attribute__((aligned(64)));

struct site_cache {
	struct site_set *sets;
	void *allocation;
	struct table rules;  /* the distinct rules that have no compact form */
	struct table tables; /* by object serial */
	size_t tables_bytes;
	struct analysis_scratch *scratch;
};

void site_cache_init(struct site_cache *cache);
void site_cache_deinit(struct site_cache *cache);
void site_cache_forget(struct site_cache *cache, const struct object *object);
/* Enforces the bounds. Sites and rules that were handed out before are then void. */
void site_cache_trim(struct site_cache *cache);
/* A copy of the rule of a site that has one. */
void site_cache_rule(const struct site_cache *cache, const struct arch *arch,
		     const struct site *site, struct rule *rule);
const struct site *site_cache_fill(struct site_cache *cache, struct site_set *set,
				   const struct arch *arch, struct object *object, uint64_t key);

/* The site is valid until the next call. */
static inline const struct site *site_cache_get(struct site_cache *cache, const struct arch *arch,
						struct object *object, uint64_t relative_address,
						unsigned int kind)
{
	uint64_t key = relative_address << SITE_KIND_BITS | kind;
	/* An empty way has serial 0. */
	uint32_t serial = (uint32_t)object->serial + 1;
	uint64_t hash = (key ^ (uint64_t)serial << 32) * 0x9e3779b97f4a7c15;
	struct site_set *set = &cache->sets[hash >> (64 - SITE_SET_BITS)];

	for (size_t i = 0; i < ARRAY_SIZE(set->ways); i++)
		if (set->ways[i].key == key && set->ways[i].object_serial == serial)
			return &set->ways[i];
	return site_cache_fill(cache, set, arch, object, key);
}
