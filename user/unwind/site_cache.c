#include "unwind/site_cache.h"

#include <sys/param.h>

enum {
	SET_COUNT = 1 << SITE_SET_BITS,
	RULE_LIMIT = 4096,
};

_Static_assert(sizeof(struct site) == sizeof(((union site_words *)0)->words), "a site is 4 words");

/* It owns its expressions, so that following it reads no file. */
struct stored_rule {
	struct rule rule;
	uint8_t expressions[RULE_EXPRESSION_BYTES];
	size_t expression_bytes;
};

void site_cache_init(struct site_cache *cache)
{
	*cache = (struct site_cache){
		/* Unlike aligned_alloc() and memset(), this leaves unused pages untouched. */
		.allocation = xcalloc(SET_COUNT + 1, sizeof(struct site_set)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.rules = TABLE_INIT(struct stored_rule, struct stored_rule),
	};
	cache->sets = (void *)roundup((uintptr_t)cache->allocation, sizeof(struct site_set));
}

void site_cache_deinit(struct site_cache *cache)
{
	table_deinit(&cache->rules);
	free(cache->allocation);
}

static void write_way(union site_words *way, union site_words from)
{
	__atomic_store_n(&way->words[0], ~from.words[0], __ATOMIC_RELAXED);
	for (size_t i = 1; i < ARRAY_SIZE(way->words); i++)
		__atomic_store_n(&way->words[i], from.words[i], __ATOMIC_RELEASE);
	__atomic_store_n(&way->words[0], from.words[0], __ATOMIC_RELEASE);
}

static void drop_rules(struct site_cache *cache)
{
	for (size_t set = 0; set < SET_COUNT; set++)
		for (size_t way = 0; way < ARRAY_SIZE(cache->sets->ways); way++)
			if (cache->sets[set].ways[way].site.form == SITE_FULL)
				write_way(&cache->sets[set].ways[way], (union site_words){ 0 });
	cache->first_rule_number += cache->rules.count;
	table_deinit(&cache->rules);
}

static bool copy_value(struct stored_rule *stored, struct rule_value *to, const struct rule *rule,
		       const struct rule_value *from)
{
	to->kind = from->kind;
	if (from->kind <= RULE_UNDEFINED)
		return true;
	to->base = from->base;
	to->offset = from->offset;
	to->addend = from->addend;
	if (from->kind < RULE_EXPRESSION)
		return true;
	if ((size_t)from->addend > RULE_EXPRESSION_BYTES - stored->expression_bytes)
		return false;
	to->offset = (int32_t)stored->expression_bytes;
	memcpy(stored->expressions + to->offset, rule->expressions + from->offset, from->addend);
	stored->expression_bytes += from->addend;
	return true;
}

/* The table compares bytes, so padding and unused fields are zeroed. */
static bool copy_rule(struct stored_rule *stored, const struct arch *arch, const struct rule *rule)
{
	struct rule *to = &((struct stored_rule *)memset(stored, 0, sizeof(*stored)))->rule;
	bool fits = copy_value(stored, &to->cfa, rule, &rule->cfa) &&
		    copy_value(stored, &to->return_address, rule, &rule->return_address);

	for (size_t i = 0; i < arch->register_count; i++)
		fits = fits && copy_value(stored, &to->registers[i], rule, &rule->registers[i]);
	to->is_signal_frame = rule->is_signal_frame;
	to->cfa_is_relative = rule->cfa_is_relative;
	to->is_continuation = rule->is_continuation;
	to->stack_switch = rule->stack_switch;
	return fits;
}

void site_cache_put(struct site_cache *cache, struct site *site, const struct arch *arch,
		    const struct rule *rule)
{
	union site_words *ways = site_cache_set(cache, site->key, site->object_serial)->ways;
	struct stored_rule stored;
	union site_words same;

	if (rule && site->form == SITE_FULL && !copy_rule(&stored, arch, rule))
		site->form = SITE_DAMAGED;
	WHILE_LOCKED(&cache->lock);

	if (rule && site->form == SITE_FULL) {
		if (cache->rules.count == RULE_LIMIT)
			drop_rules(cache);
		site->cfa_offset = (int32_t)(cache->first_rule_number +
					     table_intern(&cache->rules, &stored, NULL));
	}
	if (site_cache_find(cache, site->key, site->object_serial, &same))
		return;
	/* Interrupted addresses are many and recur seldom: they displace no return address. */
	if ((site->key & SITE_KIND_MASK) != SITE_RETURN &&
	    (ways->site.key & SITE_KIND_MASK) == SITE_RETURN)
		ways++;
	else if (ways->site.object_serial)
		write_way(&ways[1], ways[0]);
	write_way(ways, (union site_words){ *site });
}

bool site_cache_rule(struct site_cache *cache, const struct arch *arch, const struct site *site,
		     struct rule *rule, uint8_t expressions[static RULE_EXPRESSION_BYTES])
{
	if (site->form == SITE_COMPACT) {
		site_expand(site, arch, rule);
		return true;
	}
	WHILE_LOCKED(&cache->lock);
	uint32_t row = (uint32_t)site->cfa_offset - cache->first_rule_number;

	if (row >= cache->rules.count)
		return false;
	const struct stored_rule *stored = table_row(&cache->rules, row);

	*rule = stored->rule;
	rule->expressions = memcpy(expressions, stored->expressions, stored->expression_bytes);
	return true;
}
