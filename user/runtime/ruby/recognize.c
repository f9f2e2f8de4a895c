/* Ruby exports little of what is needed, and distributions strip the rest. */
#include "runtime/ruby/recognize.h"

#include "base/text.h"
#include "object/symbol_table.h"
#include "runtime/interpreter/machine_code.h"

enum {
	CORE_LEAST_BYTES = 8 << 10,
	FIELD_LEAST_BYTES = 256, /* both of GC.count's lie deep in large structures */
};

static bool leaves(const struct instruction *instruction, enum flow flow,
		   struct relative_range function)
{
	return instruction->flow == flow && instruction->target_operand == OPERAND_NONE &&
	       !range_holds(function, instruction->target);
}

/* These two functions end by jumping to rb_vm_exec(). */
static struct relative_range find_loop(const struct object *object)
{
	struct relative_range loop = function_named(object, "rb_vm_exec");

	if (loop.end)
		return loop;
	struct relative_range one = function_named(object, "rb_iseq_eval");
	struct relative_range other = function_named(object, "rb_iseq_eval_main");
	CLEANUP(vec_free) struct instruction_vec ones = instructions_in(object, one);
	CLEANUP(vec_free) struct instruction_vec others = instructions_in(object, other);
	uint64_t target = 0;

	for (size_t i = 0; i < ones.count && !target; i++)
		if (leaves(&ones.items[i], FLOW_JUMP, one))
			vec_for_each(each, &others)
				if (leaves(each, FLOW_JUMP, other) &&
				    each->target == ones.items[i].target)
					target = each->target;
	return target ? function_around(object, target) : loop;
}

/* vm_exec_core() has the code of every instruction, so the loop calls nothing else as large. */
static struct relative_range find_core(const struct object *object, struct relative_range loop)
{
	CLEANUP(vec_free) struct instruction_vec code = instructions_in(object, loop);
	struct relative_range core = { 0 };

	vec_for_each(each, &code) {
		if (core.end || !leaves(each, FLOW_CALL, loop))
			continue;
		struct relative_range called = function_around(object, each->target);

		if (called.start == each->target && called.end - called.start >= CORE_LEAST_BYTES)
			core = called;
	}
	return core;
}

/* Adds the offsets of the large structures' fields that a function loads. */
static void add_fields(const struct object *object, const char *name, struct u32_vec *offsets)
{
	CLEANUP(vec_free)
	struct instruction_vec code = instructions_in(object, function_named(object, name));
	uint8_t page = OPERAND_NONE; /* aarch64 loads a variable by its offset from this register */

	vec_for_each(each, &code) {
		const struct effect *effect = each->effects;

		if (each->flow != FLOW_NEXT || each->effect_count != 1)
			continue;
		if (effect->kind == EFFECT_LOAD && effect->base != OPERAND_NONE &&
		    effect->base != page && effect->offset >= FIELD_LEAST_BYTES)
			vec_push(offsets, effect->offset);
		if (effect->kind == EFFECT_ADD && effect->base == OPERAND_NONE &&
		    object->elf_machine == EM_AARCH64)
			page = effect->operand;
		else if (effect->kind == EFFECT_LOAD && effect->operand == page)
			page = OPERAND_NONE;
	}
}

/* These offsets change with patch releases. rb_gc_count() loads both, or calls for the first. */
static void find_collections(const struct object *object, struct ruby_facts *facts)
{
	CLEANUP(vec_free) struct u32_vec offsets = { 0 };

	add_fields(object, "rb_gc_count", &offsets);
	bool is_called = offsets.count == 1;

	if (is_called)
		add_fields(object, "rb_gc_get_objspace", &offsets);
	if (offsets.count == 2 && offsets.items[0] != offsets.items[1]) {
		facts->vm_heap = offsets.items[is_called];
		facts->heap_collections = offsets.items[!is_called];
	}
}

/* In the file, the table has only the last predefined id, or from 4.0 on the next one. */
static uint64_t find_symbols(const struct object *object, const struct ruby_layout *layout)
{
	struct object_section data;
	uint64_t found = 0;
	size_t count = 0;

	if (!object_find_section(object, ".data", &data))
		return 0;
	for (size_t at = 0; at < data.bytes.size; at += sizeof(uint64_t)) {
		struct reader reader = reader_at(data.bytes, at);

		if (layout->next_id - reader_u64(&reader) <= 1 && !reader_u64(&reader) &&
		    !reader_u64(&reader) && !count++)
			found = data.relative_address + at;
	}
	return count == 1 ? found : 0;
}

static void examine(const struct object *object, const struct symbol *version,
		    struct interpreter_file *out)
{
	struct reader reader = { object_bytes_at(object, version->relative_address) };
	uint32_t major = reader_u32(&reader), minor = reader_u32(&reader);
	struct ruby_facts facts = { 0 };

	if (!object->is_64_bit ||
	    !ruby_find_layout(major, minor, object->elf_machine, &facts.layout))
		return;
	out->loops[0] = find_loop(object);
	if (!out->loops[0].end)
		return;
	facts.symbols = find_symbols(object, &facts.layout);
	find_collections(object, &facts);
	memcpy(out->facts, &facts, sizeof(facts));
	out->inner_loop = find_core(object, out->loops[0]);
	out->interpreter = &ruby_interpreter;
}

struct runtime_file *ruby_recognize(const struct object *object)
{
	struct interpreter_file ruby = { { &runtime_ruby } };
	struct symbol version;

	if (!strstr(basename(object->path), "ruby"))
		return NULL;
	if (object_find_symbol(object, "ruby_api_version", &version))
		examine(object, &version, &ruby);
	else if (text_starts_with(basename(object->path), "ruby"))
		ruby.file.is_launcher = true;
	else
		return NULL;
	return xduplicate(&ruby, sizeof(ruby));
}
