#include "settings/yaml_file.h"

#include "base/table.h"

#define QUOTING_ADVICE "text that starts with one of * & { [ % @ or holds ': ' needs quotes"

static void start_parser(yaml_parser_t *parser, struct bytes text)
{
	if (!yaml_parser_initialize(parser))
		abort();
	yaml_parser_set_input_string(parser, text.data ?: (const uint8_t *)"", text.size);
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

struct extent {
	unsigned int depth, anchors, documents;
};

static struct error *measure_event(struct extent *extent, const yaml_event_t *event)
{
	switch (event->type) {
	case YAML_DOCUMENT_START_EVENT:
		extent->documents++;
		return NULL;
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		extent->depth--;
		return NULL;
	case YAML_SEQUENCE_START_EVENT:
		extent->anchors += !!event->data.sequence_start.anchor;
		extent->depth++;
		break;
	case YAML_MAPPING_START_EVENT:
		extent->anchors += !!event->data.mapping_start.anchor;
		extent->depth++;
		break;
	case YAML_SCALAR_EVENT:
		/* A `---` on the last line starts a document that is empty. */
		if (!event->data.scalar.length && !extent->depth)
			return NULL;
		if (memchr(event->data.scalar.value, 0, event->data.scalar.length))
			return error_usage("text cannot hold a NUL character");
		extent->anchors += !!event->data.scalar.anchor;
		break;
	default:
		return NULL;
	}
	if (extent->documents > 1)
		return error_usage("a second document begins; remove the `---` above it");
	if (extent->depth > YAML_MAX_DEPTH)
		return error_usage("nested deeper than the limit of %d levels", YAML_MAX_DEPTH);
	if (extent->anchors > YAML_MAX_ANCHORS)
		return error_usage("more anchors than the limit of %d", YAML_MAX_ANCHORS);
	return NULL;
}

/* Comes first because libyaml's loader takes time that is quadratic in depth and in anchors. */
static struct error *check_extent(const char *path, struct bytes text)
{
	CLEANUP(yaml_parser_delete) yaml_parser_t parser;
	struct extent extent = { 0 };

	start_parser(&parser, text);
	for (;;) {
		CLEANUP(yaml_event_delete) yaml_event_t event = { 0 };

		if (!yaml_parser_parse(&parser, &event))
			return syntax_error(path, &parser, text);
		if (event.type == YAML_STREAM_END_EVENT)
			return NULL;
		TRY(error_wrap(measure_event(&extent, &event), "%s:%zu", path,
			       event.start_mark.line + 1));
	}
}

struct error *yaml_file_parse(struct yaml_file *file, const char *path, struct bytes text)
{
	CLEANUP(yaml_parser_delete) yaml_parser_t parser;

	file->path = path;
	start_parser(&parser, text);
	TRY(check_extent(path, text));
	if (!yaml_parser_load(&parser, &file->document))
		return syntax_error(path, &parser, text);
	if (!yaml_document_get_root_node(&file->document))
		return error_usage("%s has no settings; for the defaults, leave out -c", path);
	return NULL;
}

void yaml_file_deinit(struct yaml_file *file)
{
	yaml_document_delete(&file->document);
}

struct error *yaml_file_error(const struct yaml_file *file, const yaml_node_t *node,
			      const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	return error_usage("%s:%u: %s", file->path, yaml_node_line(node), message);
}

struct error *yaml_file_node(struct yaml_file *file, int id, const yaml_node_t **node)
{
	*node = yaml_document_get_node(&file->document, id);
	file->expanded_bytes += 4; /* about what the shortest value takes in a file */
	if ((*node)->type == YAML_SCALAR_NODE)
		file->expanded_bytes += (*node)->data.scalar.length;
	if (file->expanded_bytes > YAML_MAX_EXPANDED_BYTES)
		return yaml_file_error(file, *node, "aliases expand beyond the limit of %d MiB",
				       YAML_MAX_EXPANDED_BYTES >> 20);
	return NULL;
}

bool yaml_node_is_null(const yaml_node_t *node)
{
	return node->type == YAML_SCALAR_NODE &&
	       node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       (!*yaml_node_text(node) || strcmp(yaml_node_text(node), "~") == 0 ||
		strcasecmp(yaml_node_text(node), "null") == 0);
}

/* Entries on their way out of a mapping and those merged into it. The first of each key stays. */
struct gathering {
	struct yaml_file *file;
	struct yaml_entry_vec *entries;
	struct string_table keys; /* numbered as `entries` is */
};

static struct error *gather(struct gathering *gathering, const yaml_node_t *mapping, int depth);

static struct error *merge(struct gathering *gathering, const yaml_node_t *source, int depth)
{
	if (depth > YAML_MAX_DEPTH)
		return yaml_file_error(gathering->file, source,
				       "`<<` is nested deeper than the limit of %d levels",
				       YAML_MAX_DEPTH);
	if (source->type == YAML_MAPPING_NODE)
		return gather(gathering, source, depth);
	if (source->type != YAML_SEQUENCE_NODE)
		return yaml_file_error(gathering->file, source, "`<<` merges only mappings");
	for (const int *id = source->data.sequence.items.start;
	     id < source->data.sequence.items.top; id++) {
		const yaml_node_t *item;

		TRY(yaml_file_node(gathering->file, *id, &item));
		TRY(merge(gathering, item, depth + 1));
	}
	return NULL;
}

static struct error *gather(struct gathering *gathering, const yaml_node_t *mapping, int depth)
{
	struct yaml_file *file = gathering->file;
	CLEANUP(string_table_deinit) struct string_table own_keys = { 0 };
	CLEANUP(vec_free) struct u32_vec lines = { 0 };
	const yaml_node_t *merged = NULL;

	for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
	     pair < mapping->data.mapping.pairs.top; pair++) {
		struct yaml_entry entry;

		TRY(yaml_file_node(file, pair->key, &entry.key));
		TRY(yaml_file_node(file, pair->value, &entry.value));
		if (entry.key->type != YAML_SCALAR_NODE)
			return yaml_file_error(file, entry.key, "a key must be a word; %s",
					       QUOTING_ADVICE);
		const char *key = yaml_node_text(entry.key);
		uint32_t index = string_table_intern(&own_keys, key);

		if (index < lines.count)
			return yaml_file_error(file, entry.key,
					       "%s: duplicate key; it is also on line %u", key,
					       lines.items[index]);
		vec_push(&lines, yaml_node_line(entry.key));
		if (strcmp(key, "<<") == 0)
			merged = entry.value;
		else if (string_table_intern(&gathering->keys, key) == gathering->entries->count)
			vec_push(gathering->entries, entry);
	}
	return merged ? merge(gathering, merged, depth + 1) : NULL;
}

struct error *yaml_file_entries(struct yaml_file *file, const yaml_node_t *mapping,
				struct yaml_entry_vec *entries)
{
	struct gathering gathering = { file, entries };
	struct error *error = gather(&gathering, mapping, 0);

	string_table_deinit(&gathering.keys);
	return error;
}
