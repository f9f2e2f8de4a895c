#include "runtime/v8/functions.h"

#include <sys/param.h>

#include "base/text.h"
#include "runtime/v8/code.h"

enum {
	FUNCTION_DATA = 8,
	BYTECODE_LENGTH = 8,
	SCRIPT_LINE_OFFSET = 24,
	DEBUG_SCRIPT = 24,
	SOURCE_LIMIT = 64 << 20,
	SOURCE_STEP = 32 << 10,
	LINE_LIMIT = 480000,
};

struct entry {
	uint64_t id;
	void *item;
};

static void *item_of(const struct table *table, uint64_t id)
{
	const struct entry *entry = table_find(table, &id);

	return entry ? entry->item : NULL;
}

struct v8_functions *v8_functions_create(void)
{
	return NEW(struct v8_functions, 1, sizeof(struct v8_functions),
		   TABLE_INIT(uint64_t, struct entry), TABLE_INIT(uint64_t, struct entry));
}

static void script_destroy(struct v8_script *script)
{
	free(script->file);
	vec_free(&script->line_starts);
	free(script);
}

static void function_destroy(struct v8_function *function)
{
	v8_codes_destroy(function->codes);
	free(function->name);
	vec_free(&function->positions);
	free(function);
}

void v8_functions_unref(struct v8_functions *functions)
{
	if (!functions || --functions->references)
		return;
	table_for_each(struct entry, entry, &functions->functions)
		function_destroy(entry->item);
	table_for_each(struct entry, entry, &functions->scripts)
		script_destroy(entry->item);
	table_deinit(&functions->functions);
	table_deinit(&functions->scripts);
	free(functions);
}

/* V8 makes its own table of lines only when it needs one. */
static void find_lines(struct v8_heap *heap, uint64_t source, struct u32_vec *starts)
{
	uint32_t length = v8_string_length(heap, source);
	AUTO_FREE uint16_t *units = xreallocarray(NULL, SOURCE_STEP, sizeof(*units));
	uint16_t previous = 0;

	vec_push(starts, 0);
	for (uint32_t from = 0; from < length; from += SOURCE_STEP) {
		uint32_t count = MIN(length - from, SOURCE_STEP);

		if (length > SOURCE_LIMIT || starts->count > LINE_LIMIT ||
		    !v8_string_part(heap, source, from, count, units)) {
			vec_free(starts);
			return;
		}
		for (uint32_t i = 0; i < count; previous = units[i++])
			if (units[i] == '\n' && previous == '\r')
				++*vec_last(starts);
			else if (units[i] == '\n' || units[i] == '\r' || (units[i] | 1) == 0x2029)
				vec_push(starts, from + i + 1);
	}
}

static uint64_t script_id(struct v8_heap *heap, uint64_t script)
{
	return v8_script_id(
		heap->tid, script, v8_field(heap, script, V8_SCRIPT_ID),
		v8_field(heap, v8_field(heap, script, V8_SCRIPT_SOURCE), V8_STRING_LENGTH));
}

static struct v8_script *add_script(struct v8_functions *functions, uint64_t id,
				    struct v8_script *script)
{
	char *file = script->file;

	if (file && text_starts_with(file, "file://"))
		memmove(file, file + strlen("file://"), strlen(file) - strlen("file://") + 1);
	functions->size_bytes += 2 * sizeof(*script) + (file ? strlen(file) : 0) +
				 script->line_starts.capacity * sizeof(uint32_t);
	return ((struct entry *)table_add(&functions->scripts, &id, NULL))->item = script;
}

static const struct v8_script *find_script(struct v8_functions *functions, struct v8_heap *heap,
					   uint64_t object)
{
	uint64_t id = script_id(heap, object);
	const struct v8_script *known = item_of(&functions->scripts, id);

	if (known)
		return known;
	size_t failure_count = heap->failure_count;
	uint64_t source = v8_field(heap, object, V8_SCRIPT_SOURCE);
	uint64_t name = v8_field(heap, object, V8_SCRIPT_NAME);
	struct v8_script *script = NEW(struct v8_script, v8_string(heap, name),
				       v8_integer(v8_field(heap, object, SCRIPT_LINE_OFFSET)));

	find_lines(heap, source, &script->line_starts);
	/* A string that moved meanwhile may have been overwritten. */
	v8_look_again(heap);
	if (heap->failure_count != failure_count ||
	    v8_field(heap, object, V8_SCRIPT_SOURCE) != source ||
	    v8_field(heap, object, V8_SCRIPT_NAME) != name || script_id(heap, object) != id) {
		script_destroy(script);
		return NULL;
	}
	return add_script(functions, id, script);
}

static uint32_t line_of_start(const struct v8_function *function, uint64_t start)
{
	return v8_function_line(function, (struct v8_place){ v8_integer(start) + 1U });
}

/* A function without a name of its own may have one that V8 inferred from an assignment. */
static void read_scope(struct v8_heap *heap, uint64_t scope, struct v8_function *function)
{
	struct v8_scope_fields fields =
		v8_scope_fields(&heap->layout->process, v8_field(heap, scope, V8_SCOPE_FLAGS),
				v8_field(heap, scope, V8_SCOPE_VARIABLE_COUNT));

	if (fields.name)
		function->name = v8_string(heap, v8_field(heap, scope, fields.name));
	if (fields.inferred_name && !function->name)
		function->name = v8_string(heap, v8_field(heap, scope, fields.inferred_name));
	function->first_line = line_of_start(function, v8_field(heap, scope, fields.start));
}

static int32_t function_number(struct v8_heap *heap, uint64_t function)
{
	int32_t number;

	v8_read(heap, function, heap->layout->process.function_number, &number, sizeof(number));
	return number;
}

struct v8_frame v8_identify(struct v8_heap *heap, uint64_t function)
{
	const struct v8_process *layout = &heap->layout->process;

	if (v8_type(heap, function) != heap->layout->function_type)
		return (struct v8_frame){ 0 };
	uint64_t script = script_id(heap, v8_field(heap, function, layout->function_script));

	return (struct v8_frame){ function,
				  v8_function_id(script, function_number(heap, function),
						 v8_field(heap, function, layout->function_name)) };
}

uint64_t v8_function_data(struct v8_heap *heap, uint64_t function)
{
	return v8_field(heap, function, FUNCTION_DATA);
}

uint64_t v8_function_bytecode(struct v8_heap *heap, uint64_t function)
{
	uint64_t data = v8_function_data(heap, function);

	if (v8_type(heap, data) == heap->layout->code_type)
		data = v8_field(heap, data, heap->layout->code_data);
	return v8_type(heap, data) == heap->layout->bytecode_type ? data : 0;
}

/* If it succeeds, it has looked again since it read the names. */
static bool read_function(struct v8_functions *functions, struct v8_heap *heap, uint64_t object,
			  struct v8_function *function)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t script = v8_field(heap, object, layout->process.function_script);
	uint64_t name = v8_field(heap, object, layout->process.function_name);

	if (v8_type(heap, script) == layout->debug_type)
		script = v8_field(heap, script, DEBUG_SCRIPT);
	if (v8_type(heap, script) != layout->script_type) {
		function->name = v8_string(heap, name);
		v8_look_again(heap);
		return function_number(heap, object) < 0;
	}
	uint64_t bytecode = v8_function_bytecode(heap, object);

	function->bytecode_size_bytes = v8_integer(v8_field(heap, bytecode, BYTECODE_LENGTH));
	function->positions =
		v8_read_positions(heap, v8_field(heap, bytecode, layout->bytecode_positions));
	function->script = find_script(functions, heap, script);
	if (!function->script || v8_type(heap, name) != layout->process.scope_type)
		return false;
	/* The first function is the script's top level, whose scope is of another form. */
	if (function_number(heap, object))
		read_scope(heap, name, function);
	else
		function->first_line = line_of_start(function, 0);
	v8_look_again(heap);
	return v8_field(heap, object, layout->process.function_name) == name;
}

static struct v8_function *add_function(struct v8_functions *functions,
					struct v8_function *function)
{
	function->name = function->name ?: xstrdup("(anonymous)");
	functions->size_bytes += 2 * sizeof(*function) + strlen(function->name) +
				 function->positions.capacity * sizeof(struct v8_position);
	return ((struct entry *)table_add(&functions->functions, &function->id, NULL))->item =
		       function;
}

static struct v8_function *read_new(struct v8_functions *functions, struct v8_heap *heap,
				    struct v8_frame frame)
{
	size_t failure_count = heap->failure_count;

	if (!frame.function || v8_identify(heap, frame.function).id != frame.id)
		return NULL;
	struct v8_function *function = NEW(struct v8_function, frame.id);

	if (!read_function(functions, heap, frame.function, function) ||
	    v8_identify(heap, frame.function).id != frame.id ||
	    heap->failure_count != failure_count) {
		function_destroy(function);
		return NULL;
	}
	return add_function(functions, function);
}

/* What has only been sketched is kept apart, so that it does not stand in the way of the whole. */
static uint64_t sketched(uint64_t id)
{
	return ~id;
}

struct v8_function *v8_functions_find(struct v8_functions *functions, struct v8_heap *heap,
				      struct v8_frame frame)
{
	return item_of(&functions->functions, frame.id) ?: read_new(functions, heap, frame) ?: item_of(&functions->functions, sketched(frame.id));
}

void v8_functions_take_sketch(struct v8_functions *functions, struct v8_heap *heap,
			      const struct v8_sketch *sketch)
{
	if (v8_functions_find(functions, heap, sketch->frame))
		return;
	struct v8_function *function = NEW(
		struct v8_function, sketched(sketch->frame.id), v8_sketched_string(&sketch->name),
		item_of(&functions->scripts, sketch->script_id)
			?: item_of(&functions->scripts, sketched(sketch->script_id)));

	if (!function->script)
		function->script =
			add_script(functions, sketched(sketch->script_id),
				   NEW(struct v8_script, v8_sketched_string(&sketch->file)));
	function->first_line = line_of_start(function, sketch->start);
	add_function(functions, function);
}

uint32_t v8_function_line(const struct v8_function *function, struct v8_place place)
{
	if (!function->script)
		return 0;
	const struct u32_vec *starts = &function->script->line_starts;
	int64_t line = PARTITION_POINT(i, starts->count, starts->items[i] < place.character);

	return line ? MIN(MAX(line + function->script->line_offset, 0), INT32_MAX) : 0;
}
