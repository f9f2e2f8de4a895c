/* An ELF file's Go table, at the start, middle and end of its first functions. */
#include "fuzz.h"
#include "object/go_table.h"

enum {
	FUNCTION_LIMIT = 16,
	FRAME_LIMIT = 8,
};

static void visit(const struct go_table *table, const struct go_function *function, uint64_t offset)
{
	uint64_t address = function->relative_address + offset;
	struct go_frame frames[FRAME_LIMIT];
	size_t count = go_function_frames(table, function, address, frames, FRAME_LIMIT);
	uint32_t delta_bytes;

	go_function_sp_delta(table, function, address, &delta_bytes);
	if (!count || count > FRAME_LIMIT ||
	    strcmp(frames[count - 1].function, function->name) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(object_unrefp) struct object *object = NULL;
	struct go_function function;
	struct go_table table;
	uint64_t address;

	error_destroy(object_from_memory((struct bytes){ data, size }, "input", &object));
	if (!object || !go_table_init(&table, object))
		return 0;
	address = object->entry_relative_address;
	for (int i = 0; i < FUNCTION_LIMIT && go_table_find(&table, address, &function); i++) {
		visit(&table, &function, 0);
		visit(&table, &function, function.size_bytes / 2);
		visit(&table, &function, function.size_bytes - 1);
		address = function.relative_address + function.size_bytes;
	}
	return 0;
}
