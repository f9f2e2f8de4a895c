/*
 * Remembers sites by object and relative address, so that every process and every thread shares
 * them. Finding one takes no lock and reads no file. Its memory is bounded: sites replace one
 * another.
 */
#pragma once

#include "base/table.h"
#include "base/thread.h"
#include "unwind/site.h"

enum {
	SITE_SET_BITS = 14,
	RULE_EXPRESSION_BYTES = 256,
};

union site_words {
	struct site site;
	uint64_t words[4]; /* the first has the key, the second the serial */
};

/* One line of the processor's cache. */
struct site_set {
	union site_words ways[2];
} __attribute__((aligned(64)));

struct site_cache {
	struct site_set *sets;
	void *allocation;
	pthread_mutex_t lock; /* for writers, and for the rest; never held while a file is read */
	struct table rules;   /* the distinct rules that have no compact form */
	uint32_t first_rule_number;
};

void site_cache_init(struct site_cache *cache);
void site_cache_deinit(struct site_cache *cache);
/*
 * Completes `site`, which has its key and serial, and stores it. `rule` is that of a full site, or
 * NULL for a copy of a stored one.
 */
void site_cache_put(struct site_cache *cache, struct site *site, const struct arch *arch,
		    const struct rule *rule);
/* The rule of a site that has one, with its expressions copied. False if it has been evicted. */
bool site_cache_rule(struct site_cache *cache, const struct arch *arch, const struct site *site,
		     struct rule *rule, uint8_t expressions[static RULE_EXPRESSION_BYTES]);

static inline struct site_set *site_cache_set(const struct site_cache *cache, uint64_t key,
					      uint32_t serial)
{
	return &cache->sets[(key ^ (uint64_t)serial << 32) * 0x9e3779b97f4a7c15 >>
			    (64 - SITE_SET_BITS)];
}

/* A writer spoils the key first, so a copy is whole if the key and serial are the same after it. */
static inline bool site_cache_find(const struct site_cache *cache, uint64_t key, uint32_t serial,
				   union site_words *found)
{
	const struct site_set *set = site_cache_set(cache, key, serial);

	for (size_t i = 0; i < ARRAY_SIZE(set->ways); i++) {
		const uint64_t *words = set->ways[i].words;

		if (__atomic_load_n(&words[0], __ATOMIC_ACQUIRE) != key)
			continue;
		uint64_t second = __atomic_load_n(&words[1], __ATOMIC_ACQUIRE);

		found->words[0] = key;
		found->words[1] = second;
		found->words[2] = __atomic_load_n(&words[2], __ATOMIC_ACQUIRE);
		found->words[3] = __atomic_load_n(&words[3], __ATOMIC_ACQUIRE);
		if ((uint32_t)second == serial &&
		    __atomic_load_n(&words[1], __ATOMIC_ACQUIRE) == second &&
		    __atomic_load_n(&words[0], __ATOMIC_RELAXED) == key)
			return true;
	}
	return false;
}
