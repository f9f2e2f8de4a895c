#include "runtime/v8/code.h"

enum {
	CODE_ALIGNMENT_BYTES = 32,
	CODE_LIMIT_BYTES = 1 << 20,
	CODE_OBJECT_BYTES = 64, /* enough for the fields that are read */
	STREAM_CODE = 8,
	KIND_MASK = 15,
	OPTIMIZED_KIND_COUNT = 2, /* they follow the baseline kind */
	INLININGS_START = 16,
	INLINING_BYTES = 16,
	WRAPPER_FUNCTION = 8,
	WEAK_TAG = 2,
	CODES_OF_FUNCTION_LIMIT = 8,
};

static uint64_t word_at(const uint8_t object[CODE_OBJECT_BYTES], uint32_t offset)
{
	struct reader reader = reader_at((struct bytes){ object, CODE_OBJECT_BYTES }, offset);

	return reader_word(&reader, offset % sizeof(uint64_t) == 0);
}

/* The instructions follow a header, which is either the code's object or leads to it. */
static struct v8_code_head read_head(struct v8_heap *heap, uint64_t start)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t header = start - layout->code_header_bytes + V8_OBJECT_TAG;
	uint64_t object = layout->code_start ? v8_field(heap, header, STREAM_CODE) : header;
	uint8_t fields[CODE_OBJECT_BYTES];

	if (!v8_read(heap, object, 0, fields, sizeof(fields)) ||
	    (layout->code_start && word_at(fields, layout->code_start) != start))
		return (struct v8_code_head){ 0 };
	return (struct v8_code_head){ start,
				      object,
				      word_at(fields, layout->code_data),
				      word_at(fields, layout->code_positions),
				      word_at(fields, layout->code_size),
				      word_at(fields, layout->code_flags) & KIND_MASK };
}

static bool holds(const struct v8_code_head *head, uint64_t runtime_address)
{
	return runtime_address - head->start < head->size_bytes;
}

/* Searches backwards for a header, which begins with two pointers. */
struct v8_code_head v8_code_head_at(struct v8_heap *heap, uint64_t runtime_address)
{
	uint64_t header_bytes = heap->layout->code_header_bytes, page = 1;
	uint64_t words[MEMORY_PAGE_BYTES / sizeof(uint64_t)];
	uint64_t start = runtime_address - runtime_address % CODE_ALIGNMENT_BYTES;

	for (; runtime_address - start < CODE_LIMIT_BYTES; start -= CODE_ALIGNMENT_BYTES) {
		uint64_t header = start - header_bytes, offset = header % MEMORY_PAGE_BYTES;
		size_t index = offset / sizeof(uint64_t);

		if (header - offset != page &&
		    !v8_read(heap, header - offset + V8_OBJECT_TAG, 0, words, sizeof(words)))
			break;
		page = header - offset;
		if (index + 1 == ARRAY_SIZE(words) || !v8_is_object(words[index]) ||
		    !v8_is_object(words[index + 1]))
			continue;
		struct v8_code_head head = read_head(heap, start);

		if (v8_type(heap, head.object) == heap->layout->code_type)
			return holds(&head, runtime_address) ? head : (struct v8_code_head){ 0 };
	}
	return (struct v8_code_head){ 0 };
}

static bool read_inlinings(struct v8_functions *functions, struct v8_heap *heap,
			   struct v8_code *code)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t literals = v8_element(heap, code->head.data, layout->literals_index);
	CLEANUP(vec_free)
	struct byte_vec table = v8_bytes(
		heap, v8_element(heap, code->head.data, layout->inlinings_index), INLININGS_START);

	for (size_t at = 0; at + INLINING_BYTES <= table.count; at += INLINING_BYTES) {
		struct reader reader = { { table.items + at, INLINING_BYTES } };
		struct v8_place call = v8_unpack_place(reader_u64(&reader));
		uint32_t index = reader_u32(&reader);
		uint64_t object = v8_element(heap, literals, index) & ~(uint64_t)WEAK_TAG;
		/* A function that is inlined into itself is not among the literals. */
		const struct v8_function *function =
			index == UINT32_MAX
				? NULL
				: v8_functions_find(functions, heap, v8_identify(heap, object));

		if (!function && index != UINT32_MAX)
			return false;
		vec_push(&code->inlinings, (struct v8_inlining){ function, call });
	}
	return true;
}

static bool read_code(struct v8_functions *functions, struct v8_heap *heap, struct v8_frame owner,
		      struct v8_code *code)
{
	const struct v8_layout *layout = heap->layout;
	const struct v8_code_head *head = &code->head;

	if (head->kind == layout->baseline_kind) {
		if (v8_function_data(heap, owner.function) != head->object ||
		    v8_identify(heap, owner.function).id != owner.id)
			return false;
		code->positions = v8_read_baseline_positions(
			heap, head->table, v8_function_bytecode(heap, owner.function));
		return true;
	}
	if (head->kind - layout->baseline_kind > OPTIMIZED_KIND_COUNT)
		return false;
	uint64_t function = v8_element(heap, head->data, layout->owner_index);

	if (layout->wrapper_type && v8_type(heap, function) == layout->wrapper_type)
		function = v8_field(heap, function, WRAPPER_FUNCTION);
	if (v8_identify(heap, function).id != owner.id)
		return false;
	code->positions = v8_read_positions(heap, head->table);
	return read_inlinings(functions, heap, code);
}

static size_t size_of(const struct v8_code *code)
{
	return sizeof(*code) + code->positions.capacity * sizeof(struct v8_position) +
	       code->inlinings.capacity * sizeof(struct v8_inlining);
}

static void drop(struct v8_functions *functions, struct v8_code **link)
{
	struct v8_code *code = *link;

	functions->size_bytes -= size_of(code);
	*link = TAKE(code->next);
	v8_codes_destroy(code);
}

/* Once the process has gone, the last look stands. */
static bool is_in_place(struct v8_heap *heap, const struct v8_code *code)
{
	struct v8_code_head head = read_head(heap, code->head.start);

	return memcmp(&head, &code->head, sizeof(head)) == 0 ||
	       !v8_field(heap, code->head.object, 0);
}

const struct v8_code *v8_code_find(struct v8_functions *functions, struct v8_heap *heap,
				   struct v8_frame owner, struct v8_function *function,
				   uint64_t runtime_address)
{
	int64_t sample_ns = heap->memory->sample_ns, now_ns = heap->memory->now_ns;
	struct v8_code **link = &function->codes;

	for (size_t count = 1;
	     *link && !holds(&(*link)->head, runtime_address) && count < CODES_OF_FUNCTION_LIMIT;
	     count++)
		link = &(*link)->next;
	if (*link && holds(&(*link)->head, runtime_address)) {
		if ((*link)->checked_ns < sample_ns && is_in_place(heap, *link))
			(*link)->checked_ns = now_ns;
		if ((*link)->checked_ns >= sample_ns)
			return *link;
	}
	if (*link)
		drop(functions, link);
	struct v8_code *code = NEW(struct v8_code, v8_code_head_at(heap, runtime_address), now_ns);
	struct v8_code_head again = { 0 };
	size_t failure_count = heap->failure_count;

	if (code->head.start && read_code(functions, heap, owner, code)) {
		v8_look_again(heap);
		again = read_head(heap, code->head.start);
	}
	if (!again.start || heap->failure_count != failure_count ||
	    memcmp(&again, &code->head, sizeof(again)) != 0) {
		v8_codes_destroy(code);
		return NULL;
	}
	functions->size_bytes += size_of(code);
	code->next = function->codes;
	return function->codes = code;
}

void v8_codes_destroy(struct v8_code *first)
{
	while (first) {
		struct v8_code *next = first->next;

		vec_free(&first->positions);
		vec_free(&first->inlinings);
		free(first);
		first = next;
	}
}
