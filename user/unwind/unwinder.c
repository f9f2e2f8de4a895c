#include "unwind/unwinder.h"

#include <sys/param.h>

enum {
	TABLES_LIMIT_BYTES = 12 << 20
};

struct object_tables {
	uint64_t serial;
	struct unwind_tables *tables;
};

static struct unwinder *create(const struct arch *arch, bool derives)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->arch = arch;
	unwinder->scratch = derives ? analysis_scratch_create() : NULL;
	unwinder->tables = TABLE_INIT(uint64_t, struct object_tables);
	pthread_mutex_init(&unwinder->tables_lock, NULL);
	return unwinder;
}

struct unwinder *unwinder_create(const struct arch *arch, bool derives)
{
	struct unwinder *unwinder = create(arch, derives);

	unwinder->cache = xcalloc(1, sizeof(*unwinder->cache));
	site_cache_init(unwinder->cache);
	return unwinder;
}

struct unwinder *unwinder_add_sibling(struct unwinder *first, bool derives)
{
	struct unwinder *unwinder = create(first->arch, derives);

	unwinder->cache = first->cache;
	unwinder->next = first->next;
	return first->next = unwinder;
}

static void drop_tables(struct unwinder *unwinder, uint32_t index)
{
	struct object_tables *row = table_row(&unwinder->tables, index);

	unwinder->tables_bytes -= unwind_tables_size_bytes(row->tables);
	unwind_tables_destroy(row->tables);
	table_remove(&unwinder->tables, index);
}

static void drop_all_tables(struct unwinder *unwinder)
{
	while (unwinder->tables.count)
		drop_tables(unwinder, unwinder->tables.count - 1);
}

void unwinder_destroy(struct unwinder *first)
{
	site_cache_deinit(first->cache);
	free(first->cache);
	for (struct unwinder *next = first, *unwinder; (unwinder = next); free(unwinder)) {
		next = unwinder->next;
		drop_all_tables(unwinder);
		table_deinit(&unwinder->tables);
		if (unwinder->scratch)
			analysis_scratch_destroy(unwinder->scratch);
	}
}

void unwinder_forget(struct unwinder *first, const struct object *object)
{
	for (struct unwinder *unwinder = first; unwinder; unwinder = unwinder->next) {
		if (pthread_mutex_trylock(&unwinder->tables_lock)) {
			__atomic_store_n(&unwinder->has_stale_tables, true, __ATOMIC_RELAXED);
			continue;
		}
		uint32_t index = table_index(&unwinder->tables, &object->serial);

		if (index != NO_INDEX)
			drop_tables(unwinder, index);
		pthread_mutex_unlock(&unwinder->tables_lock);
	}
}

/* The largest do not count, as reading them again for each sample would cost too much. */
static bool has_too_many_tables(const struct unwinder *unwinder)
{
	size_t largest_bytes = 0;

	if (unwinder->tables_bytes <= TABLES_LIMIT_BYTES)
		return false;
	table_for_each(struct object_tables, row, &unwinder->tables)
		largest_bytes = MAX(largest_bytes, unwind_tables_size_bytes(row->tables));
	return unwinder->tables_bytes - largest_bytes > TABLES_LIMIT_BYTES;
}

/* They may grow in use, so the caller, who has the lock, adds their size to the sum afterwards. */
static struct unwind_tables *borrow_tables(struct unwinder *unwinder, const struct arch *arch,
					   struct object *object)
{
	if (__atomic_exchange_n(&unwinder->has_stale_tables, false, __ATOMIC_RELAXED) ||
	    has_too_many_tables(unwinder))
		drop_all_tables(unwinder);
	struct object_tables *row = table_add(&unwinder->tables, &object->serial, NULL);

	if (row->tables)
		unwinder->tables_bytes -= unwind_tables_size_bytes(row->tables);
	else
		row->tables = unwind_tables_create(arch, object);
	return row->tables;
}

bool unwinder_table_rule(struct unwinder *unwinder, struct object *object,
			 uint64_t relative_address, struct rule *rule)
{
	if (object->elf_machine != unwinder->arch->elf_machine)
		return false;
	WHILE_LOCKED(&unwinder->tables_lock);
	struct unwind_tables *tables = borrow_tables(unwinder, unwinder->arch, object);
	enum cfi_answer answer = unwind_tables_rule(tables, relative_address, rule);

	unwinder->tables_bytes += unwind_tables_size_bytes(tables);
	return answer == CFI_FOUND;
}

struct site unwinder_derive_site(struct unwinder *unwinder, const struct arch *arch,
				 struct object *object, uint64_t key)
{
	struct site site = { .form = SITE_UNREADABLE };
	struct rule rule;

	if (!unwinder->scratch) {
		unwinder->has_missed = true;
		return site;
	}
	WHILE_LOCKED(&unwinder->tables_lock);

	struct unwind_tables *tables = borrow_tables(unwinder, arch, object);

	site_describe(&site, &rule, arch, tables, unwinder->scratch, key >> SITE_KIND_BITS,
		      key % (1 << SITE_KIND_BITS));
	unwinder->tables_bytes += unwind_tables_size_bytes(tables);
	if (!object_is_intact(object))
		site = (struct site){ .form = SITE_UNREADABLE, .flags = SITE_IS_RETURN_TARGET };
	site.key = key;
	site.object_serial = site_serial(object);
	site_cache_put(unwinder->cache, &site, arch, &rule);
	return site;
}
