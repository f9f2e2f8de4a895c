#include "analysis/jump_table.h"

#include "base/reader.h"

enum {
	ENTRY_LIMIT = 1024,
	UNBOUNDED_ENTRY_LIMIT = 64,

	REACH_BYTES = 1 << 20,
};

bool jump_is_within_reach(uint64_t from, uint64_t to)
{
	return to - from + REACH_BYTES < 2ULL * REACH_BYTES;
}

void jump_table_sizes(enum condition condition, uint64_t number, uint32_t sizes[2])
{
	if (number >= ENTRY_LIMIT)
		return;
	if (condition == CONDITION_ABOVE || condition == CONDITION_NOT_ABOVE)
		sizes[condition == CONDITION_NOT_ABOVE] = number + 1;
	else if (condition == CONDITION_BELOW || condition == CONDITION_NOT_BELOW)
		sizes[condition == CONDITION_BELOW] = number;
}

static struct bytes table_bytes(const struct code_view *view, uint64_t address)
{
	struct bytes bytes = { 0 };

	if (view->data_at)
		bytes.data = view->data_at(view, address, &bytes.size);
	if (!bytes.data)
		bytes.data = view->bytes_at(view, address, &bytes.size);
	return bytes.data ? bytes : (struct bytes){ 0 };
}

static bool contains(const uint64_t *targets, size_t count, uint64_t target)
{
	while (count && targets[count - 1] != target)
		count--;
	return count;
}

size_t jump_table_targets(const struct code *code, const struct memory_read *entry, uint64_t base,
			  uint32_t size, uint64_t next_block, uint64_t targets[TABLE_TARGET_LIMIT])
{
	if (!entry || !entry->is_table_entry || entry->size_bytes > sizeof(uint64_t))
		return 0;

	/* Whole addresses are for code that is linked to a fixed place, as is their table's. */
	uint64_t bias = entry->size_bytes == sizeof(uint64_t) ? code->view->link_address : 0;
	struct reader reader = { .bytes = table_bytes(code->view, entry->address.offset - bias) };
	size_t count = 0;

	for (uint32_t i = 0; i < (size ?: UNBOUNDED_ENTRY_LIMIT) && count < TABLE_TARGET_LIMIT;
	     i++) {
		uint64_t number = 0;

		reader_copy(&reader, &number, entry->size_bytes);
		if (reader.failed)
			break;

		uint64_t target =
			base - bias +
			number_extend(number, entry->size_bytes, entry->is_signed) * entry->factor;
		bool is_near = jump_is_within_reach(next_block, target);

		if ((size ? is_near : target == next_block) && !contains(targets, count, target))
			targets[count++] = target;
	}
	return count;
}
