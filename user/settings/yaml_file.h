/*
 * A YAML file as a tree that knows its lines, parsed once and within limits that keep a hostile
 * file cheap to refuse. Every error here is a usage error with the path and the line.
 */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

enum {
	YAML_MAX_FILE_BYTES = 1 << 20,
	YAML_MAX_EXPANDED_BYTES = 4 << 20,
	YAML_MAX_DEPTH = 16,
	YAML_MAX_ANCHORS = 1000,
};

struct yaml_entry {
	struct yaml_node *key; /* NULL in a list */
	struct yaml_node *value;
};

struct yaml_node {
	enum yaml_kind {
		YAML_TEXT,
		YAML_LIST,
		YAML_MAPPING
	} kind;
	unsigned int line;
	bool is_unquoted;
	char *text;
	VEC(struct yaml_entry) entries;
};

struct yaml_file {
	const char *path; /* borrowed, for messages */
	struct yaml_node *root;
	bool has_short_forms; /* the tree now says outright what the text only implies */
	VEC(struct yaml_node *) nodes;
	size_t expanded_bytes; /* of the nodes opened so far */
};

/* Fills in a zeroed `file`. */
struct error *yaml_file_parse(struct yaml_file *file, const char *path, struct bytes text);
void yaml_file_deinit(struct yaml_file *file);
/*
 * Replaces a list or a mapping, which aliases may share, with a copy that the caller may change. A
 * mapping's copy has the entries that `<<` merges in; each key is text, and occurs once.
 */
struct error *yaml_file_open(struct yaml_file *file, struct yaml_node **node);
/* An empty node to put in the place of a short form. The file owns it. */
struct yaml_node *yaml_file_spell_out(struct yaml_file *file, enum yaml_kind kind,
				      const struct yaml_node *short_form);
/* Every list and mapping in the tree must have been opened. */
struct error *yaml_file_write(const struct yaml_file *file, struct byte_vec *text);
/* Prints valid YAML again with its letters as they are. libcyaml escapes all but ASCII. */
void yaml_print_unescaped(struct bytes text, FILE *out);
struct error *yaml_file_error(const struct yaml_file *file, const struct yaml_node *node,
			      const char *format, ...) PRINTF_LIKE(3) MAKES_ERROR;
