/* Finding the rarely run parts of the interpreter's loop, and its callers, by following code. */
#include "runtime/interpreter/machine_code.h"
#include "unwind/function_bounds.h"

static void add_part(struct interpreter_file *file, struct function_bounds *bounds, uint64_t target)
{
	struct relative_range part;
	size_t count = 0;

	for (; count < INTERPRETER_LOOP_LIMIT && file->loops[count].end; count++)
		if (range_holds(file->loops[count], target))
			return;
	/* A branch to the start of a function may be a call. */
	if (count < INTERPRETER_LOOP_LIMIT &&
	    function_bounds_find(bounds, target, &part.start, &part.end) && target != part.start)
		file->loops[count] = part;
}

void interpreter_add_split_parts(struct interpreter_file *file, const struct object *object)
{
	CLEANUP(function_bounds_destroyp)
	struct function_bounds *bounds = function_bounds_create(object);

	for (size_t i = 0; i < INTERPRETER_LOOP_LIMIT && file->loops[i].end; i++) {
		CLEANUP(vec_free)
		struct instruction_vec code = instructions_in(object, file->loops[i]);

		vec_for_each(each, &code)
			if ((each->flow == FLOW_BRANCH || each->flow == FLOW_JUMP) &&
			    each->target_operand == OPERAND_NONE)
				add_part(file, bounds, each->target);
	}
}

void interpreter_find_entries(struct interpreter_file *file, const struct object *object,
			      const char *name)
{
	CLEANUP(function_bounds_destroyp)
	struct function_bounds *bounds = function_bounds_create(object);
	struct relative_range first = function_named(object, name), callee;
	CLEANUP(vec_free) struct instruction_vec code = instructions_in(object, first);
	size_t count = 0;

	file->entries[count++] = first;
	vec_for_each(each, &code)
		if ((each->flow == FLOW_CALL || each->flow == FLOW_JUMP) &&
		    each->target_operand == OPERAND_NONE && count < INTERPRETER_LOOP_LIMIT &&
		    !range_holds(first, each->target) &&
		    function_bounds_find(bounds, each->target, &callee.start, &callee.end))
			file->entries[count++] = callee;
}
