#include "runtime/v8/stack.h"

#include "process/records.h"
#include "runtime/v8/code.h"

enum {
	RECORD_BYTES = 2 * sizeof(uint64_t), /* the caller's frame pointer and the return address */
	CANDIDATE_LIMIT = 2,
};

struct stack_reader {
	const struct v8_file *file;
	struct v8_functions *functions;
	struct v8_heap *heap;
	const struct runtime_reading *reading;
	struct v8_shown_vec shown;
	const struct block *block; /* the kernel's next note, or NULL */
	struct v8_frame candidates[CANDIDATE_LIMIT];
	/* The frame at hand. */
	const struct unwind_frame *frame;
	uint32_t index;
	uint64_t frame_pointer; /* 0 if it has set up none */
};

bool v8_is_own_code(const struct v8_file *file, const struct code_region *region,
		    uint64_t runtime_address)
{
	return region && (region->is_generated ||
			  (region->object && region->object->serial == file->object_serial &&
			   runtime_address - region->bias - file->builtins_start <
				   file->builtins_end - file->builtins_start));
}

static void next_note(struct stack_reader *reader)
{
	do
		reader->block = next_stack_block(reader->reading->event, reader->block);
	while (reader->block && (reader->block->kind != BLOCK_RUNTIME ||
				 reader->block->size_bytes < sizeof(struct v8_frame)));
}

/* Zeros if there is none. */
static struct v8_frame take_note(struct stack_reader *reader, uint64_t frame_pointer)
{
	while (reader->block && reader->block->runtime_address < frame_pointer)
		next_note(reader);
	if (!reader->block || reader->block->runtime_address != frame_pointer)
		return (struct v8_frame){ 0 };
	struct v8_frame note = *(const struct v8_frame *)(reader->block + 1);

	next_note(reader);
	return note;
}

/* 0 if the frame does not reach so far. */
static uint64_t slot(const struct stack_reader *reader, int offset)
{
	uint64_t word;

	return reader->frame_pointer >= reader->frame->stack_pointer - offset &&
			       machine_read(reader->reading->machine,
					    reader->frame_pointer + offset, sizeof(word), &word)
		       ? word
		       : 0;
}

static void show(struct stack_reader *reader, const struct v8_function *function, enum v8_tier tier,
		 struct v8_place place)
{
	vec_push(&reader->shown,
		 (struct v8_shown){ function, reader->index,
				    function ? v8_function_line(function, place) : 0, tier });
}

static void show_kind(struct stack_reader *reader, enum v8_tier tier)
{
	show(reader, NULL, tier, (struct v8_place){ 0 });
}

static void show_builtin(struct stack_reader *reader, const struct v8_function *function)
{
	if (reader->frame->region->is_generated || reader->file->file.has_nameless_builtins)
		show(reader, function, V8_BUILTIN, (struct v8_place){ 0 });
	else
		show_kind(reader, V8_NATIVE);
}

static struct v8_function *function_of(const struct stack_reader *reader, struct v8_frame owner)
{
	return owner.function ? v8_functions_find(reader->functions, reader->heap, owner) : NULL;
}

/* False if the frame's code is not that function's. `own` is function_of() the owner. */
static bool show_compiled(struct stack_reader *reader, struct v8_frame owner,
			  struct v8_function *own)
{
	uint64_t address = reader->frame->runtime_address;
	const struct v8_code *code =
		own && reader->frame->region->is_generated
			? v8_code_find(reader->functions, reader->heap, owner, own, address)
			: NULL;

	if (!code)
		return false;
	enum v8_tier tier = V8_BASELINE + code->head.kind - reader->heap->layout->baseline_kind;
	struct v8_place place =
		v8_place_at(&code->positions, (int64_t)(address - code->head.start));
	size_t first = reader->shown.count;

	while (place.inlining && place.inlining <= code->inlinings.count &&
	       reader->shown.count - first < INLINED_FUNCTION_LIMIT) {
		const struct v8_inlining *inlining = &code->inlinings.items[place.inlining - 1];

		show(reader, inlining->function ?: own, tier, place);
		place = inlining->call;
	}
	show(reader, own, tier, place.inlining ? (struct v8_place){ 0 } : place);
	for (size_t i = first; i < reader->shown.count; i++)
		reader->shown.items[i].inline_depth = reader->shown.count - 1 - i;
	return true;
}

/* A function that is entered has an offset before its bytecode. */
static bool is_interpreted(const struct stack_reader *reader, const struct v8_function *function,
			   int64_t *offset)
{
	uint64_t word = slot(reader, V8_FRAME_BYTECODE_OFFSET);

	*offset = (int64_t)v8_integer(word) + V8_OBJECT_TAG - reader->heap->layout->bytecode_start;
	return !(uint32_t)word && v8_is_object(slot(reader, V8_FRAME_BYTECODE)) && *offset >= -1 &&
	       *offset < (function && function->bytecode_size_bytes ? function->bytecode_size_bytes
								    : UINT16_MAX);
}

static void show_uncompiled(struct stack_reader *reader, const struct v8_function *function)
{
	int64_t offset;
	bool is_generated = reader->frame->region->is_generated;
	bool interprets = is_interpreted(reader, function, &offset);

	if (function && !function->script) {
		show_builtin(reader, function);
	} else if (!function && is_generated) {
		show_kind(reader, V8_NATIVE);
	} else {
		/* But for the interpreter's own call, this is a builtin that set up no frame. */
		if (!is_generated && (!interprets || !reader->index))
			show_builtin(reader, NULL);
		if (function && interprets)
			show(reader, function, V8_INTERPRETER,
			     v8_place_at(&function->positions, offset));
		else if (function || interprets)
			show(reader, function, V8_UNKNOWN_TIER, (struct v8_place){ 0 });
	}
}

/*
 * For a frame of which the kernel made no note, as in a process's first moments. The closure may be
 * another by now, so its function counts only if the frame's code or bytecode is that function's.
 */
static void show_late(struct stack_reader *reader, uint64_t closure)
{
	struct v8_heap *heap = reader->heap;
	struct v8_frame late =
		v8_identify(heap, v8_field(heap, closure, heap->layout->process.closure_function));
	uint64_t bytecode = v8_function_bytecode(heap, late.function);
	struct v8_function *function = function_of(reader, late);

	if (!show_compiled(reader, late, function))
		show_uncompiled(reader, bytecode && bytecode == slot(reader, V8_FRAME_BYTECODE)
						? function
						: NULL);
}

/* Code that has no closure in its frame, or not yet, or no longer. */
static void show_other(struct stack_reader *reader)
{
	const struct v8_layout *layout = reader->heap->layout;

	if (!reader->frame->region->is_generated) {
		show_builtin(reader, NULL);
		return;
	}
	if (slot(reader, V8_FRAME_CONTEXT) == 2ULL * layout->wasm_frame_type) {
		show_kind(reader, V8_WASM);
		return;
	}
	for (size_t i = 0; i < CANDIDATE_LIMIT && !reader->index; i++)
		if (show_compiled(reader, reader->candidates[i],
				  function_of(reader, reader->candidates[i])))
			return;
	struct v8_code_head head = v8_code_head_at(reader->heap, reader->frame->runtime_address);

	show_kind(reader, head.kind == layout->regexp_kind ? V8_REGEXP : V8_NATIVE);
}

static void show_frame(struct stack_reader *reader)
{
	uint64_t closure = slot(reader, V8_FRAME_CLOSURE);

	if (!v8_is_object(closure) || !v8_is_object(slot(reader, V8_FRAME_CONTEXT))) {
		show_other(reader);
		return;
	}
	struct v8_frame note = take_note(reader, reader->frame_pointer);
	struct v8_function *function = function_of(reader, note);

	if (!function)
		show_late(reader, closure);
	else if (!show_compiled(reader, note, function))
		show_uncompiled(reader, function);
}

struct v8_shown_vec v8_read_stack(const struct v8_file *file, struct v8_functions *functions,
				  const struct runtime_reading *reading,
				  struct unwind_result native)
{
	struct v8_heap heap = { &file->layout, reading->event->header.tid, reading->memory };
	struct stack_reader reader = { file, functions, &heap, reading };

	for (next_note(&reader); reader.block; next_note(&reader))
		if (reader.block->size_bytes == sizeof(struct v8_sketch))
			v8_functions_take_sketch(functions, &heap,
						 (const void *)(reader.block + 1));
	next_note(&reader);
	for (size_t i = 0; i < CANDIDATE_LIMIT; i++)
		reader.candidates[i] = take_note(&reader, 0);
	vec_reserve(&reader.shown, native.frame_count);
	for (; reader.index < native.frame_count; reader.index++) {
		reader.frame = &native.frames[reader.index];
		reader.frame_pointer = reader.index + 1 < native.frame_count
					       ? reader.frame[1].stack_pointer - RECORD_BYTES
					       : 0;
		if (!reader.index &&
		    reader.frame_pointer !=
			    reading->event->registers.value[reading->machine->arch->frame_pointer])
			reader.frame_pointer = 0;
		if (v8_is_own_code(file, reader.frame->region, reader.frame->runtime_address))
			show_frame(&reader);
		else
			show_kind(&reader, V8_NATIVE);
	}
	return reader.shown;
}
