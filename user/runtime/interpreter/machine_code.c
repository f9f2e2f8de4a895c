#include "runtime/interpreter/machine_code.h"

#include <sys/param.h>

#include "object/symbol_table.h"
#include "unwind/function_bounds.h"

enum {
	FUNCTION_CODE_LIMIT_BYTES = 1 << 20
};

struct relative_range function_named(const struct object *object, const char *name)
{
	struct symbol symbol;

	if (!object_find_symbol(object, name, &symbol))
		return (struct relative_range){ 0 };
	return (struct relative_range){ symbol.relative_address,
					symbol.relative_address + symbol.size_bytes };
}

struct relative_range function_around(const struct object *object, uint64_t relative_address)
{
	CLEANUP(function_bounds_destroyp)
	struct function_bounds *bounds = function_bounds_create(object);
	struct relative_range found;

	return function_bounds_find(bounds, relative_address, &found.start, &found.end)
		       ? found
		       : (struct relative_range){ 0 };
}

struct instruction_vec instructions_in(const struct object *object, struct relative_range function)
{
	const struct arch *arch = object->elf_machine == EM_AARCH64 ? &arch_aarch64 : &arch_x86_64;
	struct bytes code = object_bytes_at(object, function.start);
	size_t size = MIN(MIN(code.size, function.end - function.start), FUNCTION_CODE_LIMIT_BYTES);
	struct instruction_vec instructions = { 0 };
	struct instruction next;

	for (size_t at = 0; at < size; at += next.size_bytes) {
		instruction_decode(arch->instructions, code.data + at, size - at,
				   function.start + at, &next);
		vec_push(&instructions, next);
	}
	return instructions;
}
