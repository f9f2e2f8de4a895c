#include "codec/json_tree.h"

#include <yajl/yajl_parse.h>

#include "codec/json_scan.h"

enum {
	/* A level keeps a buffer up to this size for its next container, and gives more away. */
	REUSED_BUFFER_BYTES = 4096,
	RUN_ELEMENTS = 256,
};

/* An object or array that is still open. */
struct level {
	struct json_node node;
	const char *next_key;
	struct byte_vec elements;
};

struct builder {
	struct string_table *strings;
	struct level levels[1 + JSON_MAX_DEPTH]; /* the first collects the root */
	struct level *top;
	size_t tree_bytes, token_count;
	struct slab_vec slabs;
	bool *slab_is_used;
	unsigned int slab_depth;
	struct error *error;
};

static struct error *parse_slab(struct builder *builder, uint32_t index);

void json_node_clear(struct json_node *node)
{
	if (node->kind == JSON_OBJECT || node->kind == JSON_NODES)
		for (size_t i = 0; i < node->count; i++)
			json_node_clear(&node->children[i]);
	if (node->kind >= JSON_OBJECT && node->kind != JSON_SLAB)
		free(node->children);
	node->kind = JSON_NULL;
}

struct json_node *json_member(const struct json_node *object, const char *key)
{
	if (!object || object->kind != JSON_OBJECT)
		return NULL;
	for (size_t i = 0; i < object->count; i++)
		if (strcmp(object->children[i].key, key) == 0)
			return object->children[i].kind == JSON_NULL ? NULL : &object->children[i];
	return NULL;
}

double json_slab_element(const struct json_node *array, size_t index)
{
#define ELEMENT(slab_type, type)                                                     \
	case slab_type: {                                                            \
		type value;                                                          \
		memcpy(&value, (const char *)array->elements + index * sizeof(type), \
		       sizeof(type));                                                \
		return (double)value;                                                \
	}
	switch (array->slab_type) {
		ELEMENT(SLAB_I8, int8_t)
		ELEMENT(SLAB_U8, uint8_t)
		ELEMENT(SLAB_I16, int16_t)
		ELEMENT(SLAB_U16, uint16_t)
		ELEMENT(SLAB_I32, int32_t)
		ELEMENT(SLAB_U32, uint32_t)
		ELEMENT(SLAB_F32, float)
		ELEMENT(SLAB_F64, double)
		ELEMENT(SLAB_I64, int64_t)
		ELEMENT(SLAB_U64, uint64_t)
	}
#undef ELEMENT
	return NAN;
}

/* The parser's callbacks yield whether to go on. */
static int fail(struct builder *builder, struct error *error)
{
	error_keep_first(&builder->error, error);
	return false;
}

static int charge(struct builder *builder, size_t size_bytes)
{
	builder->tree_bytes += size_bytes;
	return builder->tree_bytes <= JSON_MAX_TREE_BYTES ||
	       fail(builder, error_new("it needs more than the limit of %zu GiB of memory",
				       JSON_MAX_TREE_BYTES >> 30));
}

static inline int append(struct builder *builder, const void *element, size_t size_bytes)
{
	vec_append(&builder->top->elements, element, size_bytes);
	builder->top->node.count++;
	builder->token_count++;
	return charge(builder, size_bytes);
}

static struct json_node number_node(double number)
{
	return (struct json_node){ .kind = isnan(number) ? JSON_NULL : JSON_NUMBER,
				   .number = number };
}

static bool is_packed(const struct level *level)
{
	return level->node.kind == JSON_INTEGERS || level->node.kind == JSON_DOUBLES;
}

/* Stores the open array's elements again as a more general kind. */
static int unpack(struct builder *builder, enum json_kind kind)
{
	struct level *level = builder->top;
	CLEANUP(json_node_clear) struct json_node packed = level->node;
	bool fits = true;

	level->node.kind = kind;
	if (!packed.count)
		return true;
	packed.elements = level->elements.items;
	level->elements = (struct byte_vec){ 0 };
	level->node.count = 0;
	for (size_t i = 0; i < packed.count && fits; i++) {
		struct json_node node = number_node(json_number_at(&packed, i));

		fits = kind == JSON_DOUBLES ? append(builder, &node.number, sizeof(node.number))
					    : append(builder, &node, sizeof(node));
	}
	return fits;
}

/* Takes the node. */
static int add_node(struct builder *builder, struct json_node node)
{
	if (is_packed(builder->top) && !unpack(builder, JSON_NODES)) {
		json_node_clear(&node);
		return false;
	}
	node.key = builder->top->next_key;
	return append(builder, &node, sizeof(node));
}

/* NaN stands for null. */
static inline int add_number(struct builder *builder, double number)
{
	if (builder->top->node.kind == JSON_INTEGERS) {
		int32_t integer = fabs(number) <= INT32_MAX ? (int32_t)number : JSON_PACKED_NULL;

		if (isnan(number) || (integer == number && integer != JSON_PACKED_NULL))
			return append(builder, &integer, sizeof(integer));
		if (!unpack(builder, JSON_DOUBLES))
			return false;
	}
	if (builder->top->node.kind == JSON_DOUBLES)
		return append(builder, &number, sizeof(number));
	return add_node(builder, number_node(number));
}

static int on_null(void *builder)
{
	return add_number(builder, NAN);
}

static int on_bool(void *builder, int value)
{
	return add_number(builder, value);
}

/* The parser has checked the syntax. */
static int on_number(void *builder, const char *text, size_t length)
{
	const uint8_t *end = (const uint8_t *)text + length;
	double number = 0;

	if (json_scan_number((const uint8_t *)text, end, &number) == end)
		return add_number(builder, number);
	AUTO_FREE char *copy = xstrndup(text, length);

	return add_number(builder, strtod(copy, NULL));
}

static struct json_node string_node(struct builder *builder, const unsigned char *text,
				    size_t length)
{
	size_t earlier_bytes = builder->strings->text_bytes;
	uint32_t string = string_table_intern_bytes(builder->strings, (const char *)text, length);

	/* The next element brings this to account. */
	builder->tree_bytes += builder->strings->text_bytes - earlier_bytes;
	return (struct json_node){ .kind = JSON_STRING,
				   .text = string_table_get(builder->strings, string),
				   .string = string };
}

static int on_string(void *builder, const unsigned char *text, size_t length)
{
	return add_node(builder, string_node(builder, text, length));
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct builder *builder = context;

	builder->top->next_key = string_node(builder, text, length).text;
	return true;
}

static int open_level(struct builder *builder, enum json_kind kind)
{
	if (builder->top == &builder->levels[JSON_MAX_DEPTH])
		return fail(builder, error_new("it is nested deeper than the limit of %d levels",
					       JSON_MAX_DEPTH));
	builder->top++;
	builder->top->node = (struct json_node){ .kind = kind };
	builder->top->next_key = NULL;
	return true;
}

static int on_object(void *builder)
{
	return open_level(builder, JSON_OBJECT);
}

static int on_array(void *builder)
{
	return open_level(builder, JSON_INTEGERS);
}

static struct json_node close_level(struct level *level)
{
	struct json_node node = level->node;
	size_t size_bytes = level->elements.count;

	if (size_bytes > REUSED_BUFFER_BYTES) {
		node.elements = xreallocarray(level->elements.items, size_bytes, 1);
		level->elements = (struct byte_vec){ 0 };
	} else if (size_bytes) {
		node.elements = memcpy(xreallocarray(NULL, size_bytes, 1), level->elements.items,
				       size_bytes);
		level->elements.count = 0;
	}
	return node;
}

/* Each slab is used once at most, which rules out both cycles and exponential growth. */
static int add_slab(struct builder *builder, double index)
{
	if (!(index >= 0 && index < (double)builder->slabs.count) || index != floor(index))
		return fail(builder, error_new("it refers to slab %g, which is missing", index));
	if (builder->slab_is_used[(uint32_t)index])
		return fail(builder, error_new("slab %g is used twice, or in a cycle", index));
	const struct slab *slab = &builder->slabs.items[(uint32_t)index];

	builder->slab_is_used[(uint32_t)index] = true;
	if (slab->type == SLAB_JSON) {
		struct error *error = parse_slab(builder, (uint32_t)index);

		return !error || fail(builder, error);
	}
	return add_node(builder, (struct json_node){
					 .kind = JSON_SLAB,
					 .slab_type = slab->type,
					 .elements = slab->bytes.data,
					 .count = slab->bytes.size / slab_element_bytes(slab->type),
				 });
}

static int on_end(void *context)
{
	struct builder *builder = context;
	struct json_node node = close_level(builder->top--);
	const struct json_node *placeholder = builder->slabs.count && node.count == 1
						      ? json_member(&node, SLAB_PLACEHOLDER_KEY)
						      : NULL;

	if (!placeholder)
		return add_node(builder, node);
	double index = json_number(placeholder);

	json_node_clear(&node);
	return add_slab(builder, index);
}

DEFINE_CLEANUP(yajl_handle, yajl_free)

static struct error *syntax_error(yajl_handle parser, size_t earlier_bytes)
{
	AUTO_FREE char *cause = (char *)yajl_get_error(parser, false, NULL, 0);

	return error_new("it is not valid JSON near byte %zu (%.*s)",
			 earlier_bytes + yajl_get_bytes_consumed(parser), (int)strcspn(cause, "\n"),
			 cause);
}

static int add_integers(struct builder *builder, struct reader *text)
{
	struct level *level = builder->top;

	vec_reserve(&level->elements, RUN_ELEMENTS * sizeof(int32_t));
	size_t count = json_take_integers(
		text, (int32_t *)(level->elements.items + level->elements.count), RUN_ELEMENTS);

	level->elements.count += count * sizeof(int32_t);
	level->node.count += count;
	builder->token_count += count;
	return charge(builder, count * sizeof(int32_t));
}

/* Adds the plain elements that come next to the open, packed array. */
static int add_run(struct builder *builder, struct reader *text)
{
	for (double number = 0; json_take_element(text, &number);) {
		if (!add_number(builder, number))
			return false;
		if (builder->top->node.kind == JSON_INTEGERS && !isnan(number) &&
		    !add_integers(builder, text))
			return false;
	}
	return true;
}

/* yajl is stopped wherever an element of a packed array may start, and never sees a run of them. */
static struct error *parse_piece(struct builder *builder, yajl_handle parser,
				 struct json_place *place, struct bytes piece, size_t earlier_bytes)
{
	for (struct reader text = { piece }; reader_left(&text);) {
		size_t start = text.offset;
		bool is_stop = json_skip_past(place, &text, is_packed(builder->top) ? ',' : '[');

		if (yajl_parse(parser, piece.data + start, text.offset - start) != yajl_status_ok)
			return TAKE(builder->error) ?: syntax_error(parser, earlier_bytes + start);
		if (is_stop && is_packed(builder->top) && !add_run(builder, &text))
			return TAKE(builder->error);
	}
	return NULL;
}

/* Adds the text's value to the open level. */
static struct error *parse(struct builder *builder, json_source *source, void *context)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_bool,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	CLEANUP(yajl_freep) yajl_handle parser = yajl_alloc(&callbacks, NULL, builder);
	size_t parsed_bytes = 0, token_bytes = 0;
	struct json_place place = { 0 };

	/* The string table repairs what is not UTF-8. */
	yajl_config(parser, yajl_dont_validate_strings, true);
	for (struct bytes piece;; parsed_bytes += piece.size) {
		size_t token_count = builder->token_count;

		TRY(source(context, &piece));
		if (!piece.size)
			break;
		TRY(parse_piece(builder, parser, &place, piece, parsed_bytes));
		/* yajl scans an unfinished token again with each piece. */
		token_bytes = token_count == builder->token_count ? token_bytes + piece.size : 0;
		if (token_bytes > JSON_MAX_TOKEN_BYTES)
			return error_new("it has a string longer than the limit of %zu MiB",
					 JSON_MAX_TOKEN_BYTES >> 20);
	}
	if (yajl_complete_parse(parser) != yajl_status_ok)
		return TAKE(builder->error) ?: error_new("it is truncated: its JSON ends early");
	return NULL;
}

static struct error *whole_text(void *text, struct bytes *piece)
{
	*piece = *(struct bytes *)text;
	((struct bytes *)text)->size = 0;
	return NULL;
}

static struct error *parse_slab(struct builder *builder, uint32_t index)
{
	struct bytes text = builder->slabs.items[index].bytes;

	if (builder->slab_depth == JSON_MAX_DEPTH)
		return error_new("its slabs are nested deeper than the limit of %d levels",
				 JSON_MAX_DEPTH);
	builder->slab_depth++;
	struct error *error = parse(builder, whole_text, &text);

	builder->slab_depth--;
	return error;
}

static void builder_init(struct builder *builder, struct string_table *strings)
{
	*builder = (struct builder){ .strings = strings, .top = builder->levels };
	builder->top->node.kind = JSON_NODES;
}

static void builder_deinit(struct builder *builder)
{
	for (struct level *level = builder->levels; level <= builder->top; level++) {
		struct json_node unfinished = close_level(level);

		json_node_clear(&unfinished);
	}
	for (size_t i = 0; i < ARRAY_SIZE(builder->levels); i++)
		vec_free(&builder->levels[i].elements);
	vec_free(&builder->slabs);
	free(builder->slab_is_used);
}

static void take_root(struct builder *builder, struct json_node *root)
{
	struct json_node *parsed = (struct json_node *)builder->levels[0].elements.items;

	*root = *parsed;
	parsed->kind = JSON_NULL;
}

struct error *json_tree_from_text(json_source *source, void *context, struct string_table *strings,
				  struct json_node *root)
{
	CLEANUP(builder_deinit) struct builder builder;

	builder_init(&builder, strings);
	TRY(parse(&builder, source, context));
	take_root(&builder, root);
	return NULL;
}

struct error *json_tree_from_slabs(struct bytes file, struct string_table *strings,
				   struct json_node *root)
{
	CLEANUP(builder_deinit) struct builder builder;
	uint32_t root_slab;

	builder_init(&builder, strings);
	TRY(slabs_parse(file, &builder.slabs, &root_slab));
	builder.slab_is_used = xcalloc(builder.slabs.count, sizeof(bool));
	if (!add_slab(&builder, root_slab))
		return builder.error;
	take_root(&builder, root);
	return NULL;
}
