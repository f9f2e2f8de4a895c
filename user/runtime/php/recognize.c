#include "runtime/php/recognize.h"

#include "object/symbol_table.h"
#include "runtime/interpreter/machine_code.h"

enum {
	MODULE_ENTRY_BYTES = 168,
	VM_KIND_HYBRID = 4,
	RESULT_REGISTER = 0, /* rax or x0 */
};

/* Each built-in extension's entry begins with its size, the API's number, and two build options. */
static bool find_layout(const struct object *object, struct php_layout *out)
{
	struct object_section data;

	if (!object_find_section(object, ".data", &data))
		return false;
	for (struct reader reader = { data.bytes }; reader_left(&reader);) {
		uint32_t size = reader_u32(&reader), api_number = reader_u32(&reader);
		struct reader options = reader;

		if (size == MODULE_ENTRY_BYTES && !reader_u64(&options) &&
		    php_find_layout(api_number, object->elf_machine, out))
			return true;
	}
	return false;
}

/* zend_vm_kind() returns a constant. */
static bool is_hybrid(const struct object *object)
{
	CLEANUP(vec_free)
	struct instruction_vec code =
		instructions_in(object, function_named(object, "zend_vm_kind"));
	bool is_found = false;

	vec_for_each(each, &code)
		is_found |= each->effect_count == 1 && each->effects[0].kind == EFFECT_ADD &&
			    each->effects[0].operand == RESULT_REGISTER &&
			    each->effects[0].base == OPERAND_NONE &&
			    each->effects[0].offset == VM_KIND_HYBRID;
	return is_found;
}

/* The hybrid loop enters the JIT's code as it does a handler, by an indirect jump. */
static uint64_t find_dispatch(const struct object *object, struct relative_range loop)
{
	CLEANUP(vec_free) struct instruction_vec code = instructions_in(object, loop);
	uint64_t found = 0;

	vec_for_each(each, &code)
		if (!found && each->flow == FLOW_JUMP && each->target_operand != OPERAND_NONE)
			found = each->address;
	return found;
}

/* A thread-safe build has no `executor_globals`. */
static void examine(const struct object *object, struct interpreter_file *out)
{
	struct symbol executor, sapi;
	struct php_layout layout;

	if (!object->is_64_bit || !find_layout(object, &layout) ||
	    !object_find_symbol(object, "executor_globals", &executor) ||
	    !object_find_symbol(object, "sapi_globals", &sapi))
		return;
	out->interpreter = &php_interpreter;
	memcpy(out->facts,
	       &(struct php_facts){ executor.relative_address, sapi.relative_address, layout },
	       sizeof(struct php_facts));
	interpreter_add_split_parts(out, object);
	out->stack_switch = function_named(object, "zend_fiber_switch_context");
	out->file.lent_frame = is_hybrid(object) ? find_dispatch(object, out->loops[0]) : 0;
}

struct runtime_file *php_recognize(const struct object *object)
{
	struct interpreter_file php = { { &runtime_php } };

	if (!strstr(basename(object->path), "php"))
		return NULL;
	php.loops[0] = function_named(object, "execute_ex");
	if (!php.loops[0].end)
		return NULL;
	examine(object, &php);
	return xduplicate(&php, sizeof(php));
}
