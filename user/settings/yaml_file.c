#include "settings/yaml_file.h"

#include <yaml.h>

#include "base/table.h"

#define QUOTING_ADVICE "text that starts with one of * & { [ % @ or holds ': ' needs quotes"

struct parse {
	struct yaml_file *file;
	struct bytes text;
	yaml_parser_t parser;
	yaml_event_t event; /* the latest */
	struct string_table anchors;
	struct yaml_node *anchored[YAML_MAX_ANCHORS]; /* numbered as `anchors` is */
};

static void parse_deinit(struct parse *parse)
{
	yaml_event_delete(&parse->event);
	yaml_parser_delete(&parse->parser);
	string_table_deinit(&parse->anchors);
}

static struct yaml_node *add_node(struct yaml_file *file, enum yaml_kind kind, unsigned int line)
{
	struct yaml_node *node = xcalloc(1, sizeof(*node));

	*node = (struct yaml_node){ kind, line };
	vec_push(&file->nodes, node);
	return node;
}

static size_t line_at(struct bytes text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && i < text.size; i++)
		line += text.data[i] == '\n';
	return line;
}

static struct error *syntax_error(const char *path, const yaml_parser_t *parser, struct bytes text)
{
	size_t line = parser->problem_mark.line + 1, first_line = parser->context_mark.line + 1;
	const uint8_t *pasted = memmem(text.data, text.size, ":\u00a0", strlen(":\u00a0"));

	if (parser->error == YAML_READER_ERROR)
		return error_usage("%s:%zu: %s; save the file as plain text in UTF-8", path,
				   line_at(text, parser->problem_offset), parser->problem);
	if (pasted)
		return error_usage("%s:%zu: a no-break space stands where YAML needs a plain one",
				   path, line_at(text, pasted - text.data));
	if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '`')
		return error_usage("%s:%zu: a backquote starts nothing in YAML; remove it", path,
				   line);
	if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
		return error_usage("%s:%zu: a tab is used to indent; YAML needs spaces", path,
				   parser->mark.line + 1);
	AUTO_FREE char *context =
		parser->context ? xasprintf(" (%s, from line %zu)", parser->context, first_line)
				: NULL;

	return error_usage("%s:%zu: %s%s; check the indentation and brackets, and note that %s",
			   path, line, parser->problem, context ?: "", QUOTING_ADVICE);
}

static struct error *next_event(struct parse *parse)
{
	yaml_event_delete(&parse->event);
	if (yaml_parser_parse(&parse->parser, &parse->event))
		return NULL;
	return syntax_error(parse->file->path, &parse->parser, parse->text);
}

static struct error *at_event(const struct parse *parse, struct error *error)
{
	return error_wrap(error, "%s:%zu", parse->file->path, parse->event.start_mark.line + 1);
}

/* Gives `*node` the name, or for an alias finds the node that has it. */
static struct error *use_anchor(struct parse *parse, const yaml_char_t *name,
				struct yaml_node **node)
{
	if (!name)
		return NULL;
	uint32_t index = string_table_intern(&parse->anchors, (const char *)name);

	if (index >= YAML_MAX_ANCHORS)
		return error_usage("more anchors than the limit of %d", YAML_MAX_ANCHORS);
	*node = parse->anchored[index] = *node ?: parse->anchored[index];
	return *node ? NULL : error_usage("*%s is an alias of nothing; %s", name, QUOTING_ADVICE);
}

/* Reads the node that the latest event begins. */
static struct error *read_node(struct parse *parse, int depth, struct yaml_node **node)
{
	const yaml_event_t *event = &parse->event;
	unsigned int line = event->start_mark.line + 1;
	bool is_list = event->type == YAML_SEQUENCE_START_EVENT;

	if (event->type == YAML_ALIAS_EVENT) {
		parse->file->has_short_forms = true;
		return at_event(parse, use_anchor(parse, event->data.alias.anchor, node));
	}
	if (event->type == YAML_SCALAR_EVENT) {
		*node = add_node(parse->file, YAML_TEXT, line);
		(*node)->text = xstrdup((const char *)event->data.scalar.value);
		(*node)->is_unquoted = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
		if (strlen((*node)->text) != event->data.scalar.length)
			return at_event(parse, error_usage("text cannot hold a NUL character"));
		return at_event(parse, use_anchor(parse, event->data.scalar.anchor, node));
	}
	if (depth > YAML_MAX_DEPTH)
		return at_event(parse, error_usage("nested deeper than the limit of %d levels",
						   YAML_MAX_DEPTH));
	*node = add_node(parse->file, is_list ? YAML_LIST : YAML_MAPPING, line);
	TRY(at_event(parse, use_anchor(parse,
				       is_list ? event->data.sequence_start.anchor
					       : event->data.mapping_start.anchor,
				       node)));
	for (;;) {
		TRY(next_event(parse));
		if (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT)
			return NULL;
		struct yaml_entry *entry = vec_extend(&(*node)->entries, 1);

		if (!is_list)
			TRY(read_node(parse, depth + 1, &entry->key) ?: next_event(parse));
		TRY(read_node(parse, depth + 1, &entry->value));
	}
}

/* libyaml's own loader has no limits, and takes time that is quadratic in depth and in anchors. */
struct error *yaml_file_parse(struct yaml_file *file, const char *path, struct bytes text)
{
	CLEANUP(parse_deinit) struct parse parse = { file, text };

	file->path = path;
	yaml_parser_initialize(&parse.parser);
	yaml_parser_set_input_string(&parse.parser, text.data ?: (const uint8_t *)"", text.size);
	while (parse.event.type != YAML_STREAM_END_EVENT) {
		bool has_node = parse.event.type == YAML_DOCUMENT_START_EVENT;

		TRY(next_event(&parse));
		if (has_node && !file->root)
			TRY(read_node(&parse, 1, &file->root));
		/* A `---` on the last line starts a document that is empty. */
		else if (has_node &&
			 (parse.event.type != YAML_SCALAR_EVENT || parse.event.data.scalar.length))
			return at_event(
				&parse,
				error_usage("a second document begins; remove the `---` above it"));
	}
	return file->root ? NULL
			  : error_usage("%s has no settings; for the defaults, leave out -c", path);
}

void yaml_file_deinit(struct yaml_file *file)
{
	vec_for_each(node, &file->nodes) {
		free((*node)->text);
		vec_free(&(*node)->entries);
		free(*node);
	}
	vec_free(&file->nodes);
}

struct yaml_node *yaml_file_spell_out(struct yaml_file *file, enum yaml_kind kind,
				      const struct yaml_node *short_form)
{
	file->has_short_forms = true;
	return add_node(file, kind, short_form->line);
}

struct error *yaml_file_error(const struct yaml_file *file, const struct yaml_node *node,
			      const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	return error_usage("%s:%u: %s", file->path, node->line, message);
}

static struct error *count_expansion(struct yaml_file *file, const struct yaml_node *node)
{
	/* The shortest value takes about four bytes in a file. */
	file->expanded_bytes += 4 + strlen(node->text ?: "");
	if (file->expanded_bytes <= YAML_MAX_EXPANDED_BYTES)
		return NULL;
	return yaml_file_error(file, node, "aliases expand beyond the limit of %d MiB",
			       YAML_MAX_EXPANDED_BYTES >> 20);
}

/* Adds a mapping's entries to `copy`, but for the `keys` that it has; or those of a list of them.
 */
static struct error *merge(struct yaml_file *file, const struct yaml_node *source, int depth,
			   struct yaml_node *copy, struct string_table *keys)
{
	CLEANUP(string_table_deinit) struct string_table own_keys = { 0 };
	const struct yaml_node *merged = NULL;

	if (depth > YAML_MAX_DEPTH)
		return yaml_file_error(file, source,
				       "`<<` is nested deeper than the limit of %d levels",
				       YAML_MAX_DEPTH);
	if (source->kind == YAML_TEXT)
		return yaml_file_error(file, source, "`<<` merges only mappings");
	vec_for_each(entry, &source->entries) {
		TRY(count_expansion(file, entry->value));
		if (!entry->key) {
			TRY(merge(file, entry->value, depth + 1, copy, keys));
			continue;
		}
		TRY(count_expansion(file, entry->key));
		const char *key = entry->key->text;

		if (!key)
			return yaml_file_error(file, entry->key, "a key must be a word; %s",
					       QUOTING_ADVICE);
		const struct yaml_entry *first =
			&source->entries.items[string_table_intern(&own_keys, key)];

		if (first != entry)
			return yaml_file_error(file, entry->key,
					       "%s: duplicate key; it is also on line %u", key,
					       first->key->line);
		if (strcmp(key, "<<") == 0)
			merged = entry->value;
		else if (string_table_intern(keys, key) == copy->entries.count)
			vec_push(&copy->entries, *entry);
	}
	file->has_short_forms |= !!merged;
	return merged ? merge(file, merged, depth + 1, copy, keys) : NULL;
}

struct error *yaml_file_open(struct yaml_file *file, struct yaml_node **node)
{
	CLEANUP(string_table_deinit) struct string_table keys = { 0 };
	const struct yaml_node *shared = *node;

	*node = add_node(file, shared->kind, shared->line);
	if (shared->kind == YAML_MAPPING)
		return merge(file, shared, 0, *node, &keys);
	vec_for_each(entry, &shared->entries) {
		TRY(count_expansion(file, entry->value));
		vec_push(&(*node)->entries, *entry);
	}
	return NULL;
}

static int add_to_document(yaml_document_t *document, const struct yaml_node *node)
{
	if (node->kind == YAML_TEXT)
		return yaml_document_add_scalar(document, NULL, (yaml_char_t *)node->text, -1,
						YAML_DOUBLE_QUOTED_SCALAR_STYLE);
	int id = node->kind == YAML_LIST ? yaml_document_add_sequence(document, NULL, 0)
					 : yaml_document_add_mapping(document, NULL, 0);

	vec_for_each(entry, &node->entries) {
		int value = add_to_document(document, entry->value);

		if (entry->key)
			yaml_document_append_mapping_pair(
				document, id, add_to_document(document, entry->key), value);
		else
			yaml_document_append_sequence_item(document, id, value);
	}
	return id;
}

static int append_output(void *text, unsigned char *piece, size_t size)
{
	vec_append((struct byte_vec *)text, piece, size);
	return true;
}

struct error *yaml_file_write(const struct yaml_file *file, struct byte_vec *text)
{
	CLEANUP(yaml_emitter_delete) yaml_emitter_t emitter;
	yaml_document_t document; /* dumping destroys it */

	yaml_emitter_initialize(&emitter);
	yaml_emitter_set_output(&emitter, append_output, text);
	yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
	add_to_document(&document, file->root);
	return yaml_emitter_dump(&emitter, &document)
		       ? NULL
		       : error_usage("%s: %s", file->path, emitter.problem);
}

void yaml_print_unescaped(struct bytes text, FILE *out)
{
	CLEANUP(yaml_parser_delete) yaml_parser_t parser;
	CLEANUP(yaml_emitter_delete) yaml_emitter_t emitter;
	yaml_document_t document;

	yaml_parser_initialize(&parser);
	yaml_parser_set_input_string(&parser, text.data, text.size);
	yaml_emitter_initialize(&emitter);
	yaml_emitter_set_output_file(&emitter, out);
	yaml_emitter_set_unicode(&emitter, true);
	if (yaml_parser_load(&parser, &document))
		yaml_emitter_dump(&emitter, &document);
}
