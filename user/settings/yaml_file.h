/* A YAML file as libyaml's tree, within limits that keep a hostile one cheap to refuse. */
#pragma once

#include <yaml.h>

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

enum {
	YAML_MAX_FILE_BYTES = 1 << 20,
	YAML_MAX_EXPANDED_BYTES = 4 << 20,
	YAML_MAX_DEPTH = 16,
	YAML_MAX_ANCHORS = 1000,
};

struct yaml_file {
	const char *path; /* borrowed, for messages */
	yaml_document_t document;
	size_t expanded_bytes; /* of the nodes handed out so far, aliases included */
};

struct yaml_entry {
	const yaml_node_t *key, *value;
};

struct yaml_entry_vec VEC_OF(struct yaml_entry);

/* Fills in a zeroed `file`. Every error in this module is a usage error with the path and line. */
struct error *yaml_file_parse(struct yaml_file *file, const char *path, struct bytes text);
void yaml_file_deinit(struct yaml_file *file);

/* The node with this id, counted against the limit on expansion. */
struct error *yaml_file_node(struct yaml_file *file, int id, const yaml_node_t **node);
/* A mapping's entries, with those that `<<` merges in. Each key is a scalar, and occurs once. */
struct error *yaml_file_entries(struct yaml_file *file, const yaml_node_t *mapping,
				struct yaml_entry_vec *entries);
struct error *yaml_file_error(const struct yaml_file *file, const yaml_node_t *node,
			      const char *format, ...) PRINTF_LIKE(3) MAKES_ERROR;

/* Nothing, `~` or `null`, without quotes. */
bool yaml_node_is_null(const yaml_node_t *node);

static inline unsigned int yaml_node_line(const yaml_node_t *node)
{
	return node->start_mark.line + 1;
}

static inline const char *yaml_node_text(const yaml_node_t *scalar)
{
	return (const char *)scalar->data.scalar.value;
}
