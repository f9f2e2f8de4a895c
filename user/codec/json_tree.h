/*
 * A JSON document in memory, made compact for profiles: the text is parsed as it streams by, an
 * array of numbers is packed, each string is stored once, and a typed slab is used where it lies.
 * That lets a reader take members in whatever order the file has them.
 */
#pragma once

#include <math.h>

#include "base/table.h"
#include "codec/slabs.h"

/* The limits; docs/formats.md states them. */
#define JSON_MAX_DEPTH 32
#define JSON_MAX_TOKEN_BYTES ((size_t)32 << 20)
#define JSON_MAX_TREE_BYTES ((size_t)4 << 30)

enum json_kind {
	JSON_NULL,
	JSON_NUMBER, /* false and true are 0 and 1 */
	JSON_STRING,
	JSON_OBJECT,
	/* The rest are arrays. */
	JSON_NODES,
	JSON_INTEGERS, /* of int32_t, with JSON_PACKED_NULL */
	JSON_DOUBLES,  /* with NaN for null */
	JSON_SLAB,     /* borrowed */
};

#define JSON_PACKED_NULL INT32_MIN

struct json_node {
	const char *key; /* NULL outside an object */
	union {
		double number;
		const char *text;
		struct json_node *children;
		const void *elements;
	};
	union {
		uint32_t count;
		uint32_t string; /* in the parser's string table */
	};
	uint8_t kind;
	uint8_t slab_type;
};

/* Yields the next piece of a text, or none at its end. */
typedef struct error *json_source(void *context, struct bytes *piece);

/* The tree borrows `strings`, and the bytes of a slab file. Clear it after a failure too. */
struct error *json_tree_from_text(json_source *source, void *context, struct string_table *strings,
				  struct json_node *root);
struct error *json_tree_from_slabs(struct bytes file, struct string_table *strings,
				   struct json_node *root);
/* Frees what is under a node, which becomes null. */
void json_node_clear(struct json_node *node);

/* NULL if the member is missing or null, or if `object` is NULL or no object. */
struct json_node *json_member(const struct json_node *object, const char *key);

static inline bool json_is_array(const struct json_node *node)
{
	return node && node->kind >= JSON_NODES;
}

/* NaN for null or no node, and infinity, which is in no range, for what is not a number. */
static inline double json_number(const struct json_node *node)
{
	if (!node || node->kind == JSON_NULL)
		return NAN;
	return node->kind == JSON_NUMBER ? node->number : INFINITY;
}

double json_slab_element(const struct json_node *array, size_t index);

/* json_number() of an array's element. */
static inline double json_number_at(const struct json_node *array, size_t index)
{
	if (array->kind == JSON_INTEGERS) {
		int32_t value = ((const int32_t *)array->elements)[index];

		return value == JSON_PACKED_NULL ? (double)NAN : (double)value;
	}
	if (array->kind == JSON_DOUBLES)
		return ((const double *)array->elements)[index];
	return array->kind == JSON_SLAB ? json_slab_element(array, index)
					: json_number(&array->children[index]);
}

/* An array's element, or NULL if it is null or packed. */
static inline struct json_node *json_node_at(const struct json_node *array, size_t index)
{
	return array->kind == JSON_NODES && array->children[index].kind != JSON_NULL
		       ? &array->children[index]
		       : NULL;
}
