#include "unwind/site_cache.h"

#include <sys/param.h>

enum {
	SET_COUNT = 1 << SITE_SET_BITS,
	RULE_LIMIT = 4096,
	TABLES_LIMIT_BYTES = 12 << 20,
};

struct object_tables {
	uint64_t serial;
	struct unwind_tables *tables;
};

void site_cache_init(struct site_cache *cache)
{
	*cache = (struct site_cache){
		/* Unlike aligned_alloc() and memset(), this leaves unused pages untouched. */
		.allocation = xcalloc(SET_COUNT + 1, sizeof(struct site_set)),
		.rules = TABLE_INIT(struct rule, struct rule),
		.tables = TABLE_INIT(uint64_t, struct object_tables),
		.scratch = analysis_scratch_create(),
	};
	cache->sets = (void *)roundup((uintptr_t)cache->allocation, sizeof(struct site_set));
}

void site_cache_deinit(struct site_cache *cache)
{
	table_for_each(struct object_tables, row, &cache->tables)
		unwind_tables_destroy(row->tables);
	table_deinit(&cache->tables);
	table_deinit(&cache->rules);
	analysis_scratch_destroy(cache->scratch);
	free(cache->allocation);
}

static void drop_tables(struct site_cache *cache, uint32_t index)
{
	struct object_tables *row = table_row(&cache->tables, index);

	cache->tables_bytes -= unwind_tables_size_bytes(row->tables);
	unwind_tables_destroy(row->tables);
	table_remove(&cache->tables, index);
}

/* Full rules may point into tables, so they go whenever tables of a live object do. */
static void drop_rules(struct site_cache *cache)
{
	for (size_t set = 0; set < SET_COUNT; set++)
		for (size_t way = 0; way < ARRAY_SIZE(cache->sets->ways); way++)
			if (cache->sets[set].ways[way].form == SITE_FULL)
				cache->sets[set].ways[way] = (struct site){ 0 };
	table_deinit(&cache->rules);
}

void site_cache_forget(struct site_cache *cache, const struct object *object)
{
	uint32_t index = table_index(&cache->tables, &object->serial);

	if (index != NO_INDEX)
		drop_tables(cache, index);
}

void site_cache_trim(struct site_cache *cache)
{
	if (cache->rules.count > RULE_LIMIT)
		drop_rules(cache);
	if (cache->tables_bytes <= TABLES_LIMIT_BYTES)
		return;

	/* The largest stay whatever their size: reading them again for each sample costs too much.
	 */
	size_t largest_bytes = 0;

	table_for_each(struct object_tables, row, &cache->tables)
		largest_bytes = MAX(largest_bytes, unwind_tables_size_bytes(row->tables));
	if (cache->tables_bytes - largest_bytes <= TABLES_LIMIT_BYTES)
		return;
	drop_rules(cache);
	while (cache->tables.count)
		drop_tables(cache, cache->tables.count - 1);
}

static void copy_value(struct rule_value *to, const struct rule_value *from, bool *is_expression)
{
	to->kind = from->kind;
	if (from->kind <= RULE_UNDEFINED)
		return;
	to->base = from->base;
	to->offset = from->offset;
	to->addend = from->addend;
	*is_expression |= from->kind >= RULE_EXPRESSION;
}

/* The table compares bytes, so padding and unused fields are zeroed. */
static uint32_t intern_rule(struct site_cache *cache, const struct arch *arch,
			    const struct rule *rule)
{
	struct rule key;
	bool has_expression = false;

	memset(&key, 0, sizeof(key));
	copy_value(&key.cfa, &rule->cfa, &has_expression);
	copy_value(&key.return_address, &rule->return_address, &has_expression);
	for (size_t i = 0; i < arch->register_count; i++)
		copy_value(&key.registers[i], &rule->registers[i], &has_expression);
	key.is_signal_frame = rule->is_signal_frame;
	key.cfa_is_relative = rule->cfa_is_relative;
	key.is_continuation = rule->is_continuation;
	key.stack_switch = rule->stack_switch;
	key.expressions = has_expression ? rule->expressions : NULL;
	return table_intern(&cache->rules, &key, NULL);
}

void site_cache_rule(const struct site_cache *cache, const struct arch *arch,
		     const struct site *site, struct rule *rule)
{
	if (site->form == SITE_COMPACT)
		site_expand(site, arch, rule);
	else
		*rule = *(const struct rule *)table_row(&cache->rules, site->cfa_offset);
}

static void describe(struct site_cache *cache, struct site *site, const struct arch *arch,
		     struct object *object, uint64_t key)
{
	struct object_tables *row = table_add(&cache->tables, &object->serial, NULL);
	struct rule rule;

	if (row->tables)
		cache->tables_bytes -= unwind_tables_size_bytes(row->tables);
	else
		row->tables = unwind_tables_create(arch, object);
	site_describe(site, &rule, arch, row->tables, cache->scratch, key >> SITE_KIND_BITS,
		      key % (1 << SITE_KIND_BITS));
	cache->tables_bytes += unwind_tables_size_bytes(row->tables);
	if (site->form == SITE_FULL)
		site->cfa_offset = (int32_t)intern_rule(cache, arch, &rule);
}

const struct site *site_cache_fill(struct site_cache *cache, struct site_set *set,
				   const struct arch *arch, struct object *object, uint64_t key)
{
	struct site *site = &set->ways[0];

	/* Interrupted addresses are many and recur seldom: they do not displace a return address.
	 */
	if ((key & SITE_KIND_MASK) != SITE_RETURN && (site->key & SITE_KIND_MASK) == SITE_RETURN)
		site = &set->ways[1];
	else if (site->object_serial)
		set->ways[1] = *site;
	describe(cache, site, arch, object, key);
	if (!object_is_intact(object))
		*site = (struct site){ .form = SITE_UNREADABLE, .flags = SITE_IS_RETURN_TARGET };
	site->key = key;
	site->object_serial = (uint32_t)object->serial + 1;
	return site;
}
