#include "settings/outline.h"

#include "base/text.h"
#include "settings/keys.h"

/* The ids are of nodes in `plain`. */
struct walk {
	struct outline *outline;
	struct yaml_file *file;
	yaml_document_t plain;
};

static int add_text(struct walk *walk, const char *text)
{
	return yaml_document_add_scalar(&walk->plain, NULL, (const yaml_char_t *)text, -1,
					YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static int add_list(struct walk *walk)
{
	return yaml_document_add_sequence(&walk->plain, NULL, YAML_ANY_SEQUENCE_STYLE);
}

static int add_mapping(struct walk *walk)
{
	return yaml_document_add_mapping(&walk->plain, NULL, YAML_ANY_MAPPING_STYLE);
}

static void add_entry(struct walk *walk, int mapping, const char *key, int value)
{
	yaml_document_append_mapping_pair(&walk->plain, mapping, add_text(walk, key), value);
}

static struct error *wrong_shape(struct walk *walk, const char *key, const yaml_node_t *node,
				 const char *expected)
{
	const char *found = node->type == YAML_SCALAR_NODE     ? "a single value"
			    : node->type == YAML_SEQUENCE_NODE ? "a list"
							       : "keys with values";
	const char *advice = "";

	if (node->type == YAML_MAPPING_NODE)
		advice = "; text with braces or a colon needs quotes";
	else if (node->type == YAML_SCALAR_NODE && strchr(yaml_node_text(node), ':'))
		advice = "; put a space after each key's colon";
	return yaml_file_error(walk->file, node, "%s: expected %s, not %s%s",
			       *key ? key : "the session", expected, found, advice);
}

static struct error *check_text(struct walk *walk, const char *key, const yaml_node_t *node)
{
	static const char *const curly_quotes[] = { "\u201c", "\u2018", "\u201e" };

	if (node->type != YAML_SCALAR_NODE)
		return wrong_shape(walk, key, node, "a single value");
	for (size_t i = 0; i < ARRAY_SIZE(curly_quotes); i++)
		if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
		    text_starts_with(yaml_node_text(node), curly_quotes[i]))
			return yaml_file_error(walk->file, node,
					       "%s: %s has curly quotes; type straight ones", key,
					       yaml_node_text(node));
	return NULL;
}

struct node_vec VEC_OF(const yaml_node_t *);

/* Nothing is an empty list, and anything else but a list is a list of one. */
static struct error *list_items(struct walk *walk, const yaml_node_t *node, struct node_vec *items)
{
	if (node->type != YAML_SEQUENCE_NODE) {
		if (!yaml_node_is_null(node))
			vec_push(items, node);
		return NULL;
	}
	for (const int *id = node->data.sequence.items.start; id < node->data.sequence.items.top;
	     id++)
		TRY(yaml_file_node(walk->file, *id, vec_extend(items, 1)));
	return NULL;
}

static struct error *copy_prefixes(struct walk *walk, const yaml_node_t *node, int list)
{
	CLEANUP(vec_free) struct node_vec items = { 0 };

	TRY(list_items(walk, node, &items));
	if (!items.count)
		return yaml_file_error(walk->file, node, "labels.prefixes: the list is empty");
	vec_for_each(item, &items) {
		TRY(check_text(walk, "labels.prefixes", *item));
		if (!*yaml_node_text(*item))
			return yaml_file_error(
				walk->file, *item,
				"labels.prefixes: an empty prefix matches everything");
		yaml_document_append_sequence_item(&walk->plain, list,
						   add_text(walk, yaml_node_text(*item)));
	}
	return NULL;
}

static struct error *copy_label(struct walk *walk, const yaml_node_t *node, int label)
{
	CLEANUP(vec_free) struct yaml_entry_vec entries = { 0 };
	const yaml_node_t *name = NULL, *prefixes = NULL;
	int list = add_list(walk);

	if (node->type != YAML_MAPPING_NODE)
		return wrong_shape(walk, "labels", node, "a label with `name` and `prefixes`");
	TRY(yaml_file_entries(walk->file, node, &entries));
	vec_for_each(entry, &entries) {
		const char *key = yaml_node_text(entry->key);

		if (strcmp(key, "name") == 0)
			name = entry->value;
		else if (strcmp(key, "prefixes") == 0)
			prefixes = entry->value;
		else
			return yaml_file_error(
				walk->file, entry->key,
				"labels.%s: unknown key; the keys here are name, prefixes", key);
	}
	if (name)
		TRY(check_text(walk, "labels.name", name));
	if (!name || !*yaml_node_text(name) || !prefixes)
		return yaml_file_error(walk->file, node, "labels: this label has no `%s`",
				       prefixes ? "name" : "prefixes");
	add_entry(walk, label, "name", add_text(walk, yaml_node_text(name)));
	add_entry(walk, label, "prefixes", list);
	return copy_prefixes(walk, prefixes, list);
}

static void add_item(struct walk *walk, const struct setting *setting, int list, int item,
		     const yaml_node_t *source)
{
	yaml_document_append_sequence_item(&walk->plain, list, item);
	vec_push(&walk->outline->item_lines[setting - setting_catalog], yaml_node_line(source));
}

static struct error *copy_pairs(struct walk *walk, const struct setting *setting,
				const yaml_node_t *mapping, int list)
{
	CLEANUP(vec_free) struct yaml_entry_vec entries = { 0 };

	TRY(yaml_file_entries(walk->file, mapping, &entries));
	vec_for_each(entry, &entries) {
		TRY(check_text(walk, setting->key, entry->value));
		AUTO_FREE char *pair = xasprintf("%s=%s", yaml_node_text(entry->key),
						 yaml_node_text(entry->value));

		add_item(walk, setting, list, add_text(walk, pair), entry->key);
	}
	return NULL;
}

static struct error *copy_list(struct walk *walk, const struct setting *setting,
			       const yaml_node_t *node, int list)
{
	CLEANUP(vec_free) struct node_vec items = { 0 };

	if (setting->type == SETTING_COMMAND && node->type == YAML_SCALAR_NODE &&
	    strpbrk(yaml_node_text(node), " \t\n"))
		return yaml_file_error(walk->file, node,
				       "%s: list the words, as in [make, -j8], or for a shell "
				       "[sh, -c, \"make -j8\"]",
				       setting->key);
	TRY(list_items(walk, node, &items));
	vec_for_each(item, &items) {
		if (setting->type == SETTING_LABELS) {
			int label = add_mapping(walk);

			add_item(walk, setting, list, label, *item);
			TRY(copy_label(walk, *item, label));
		} else if (setting->type == SETTING_PAIRS && (*item)->type == YAML_MAPPING_NODE) {
			TRY(copy_pairs(walk, setting, *item, list));
		} else {
			TRY(check_text(walk, setting->key, *item));
			add_item(walk, setting, list, add_text(walk, yaml_node_text(*item)), *item);
		}
	}
	return NULL;
}

static struct error *copy_setting(struct walk *walk, const struct setting *setting,
				  const struct yaml_entry *entry, int mapping)
{
	const char *name = yaml_node_text(entry->key);

	walk->outline->key_lines[setting - setting_catalog] = yaml_node_line(entry->key);
	if (setting_is_list(setting)) {
		int list = add_list(walk);

		add_entry(walk, mapping, name, list);
		return copy_list(walk, setting, entry->value, list);
	}
	TRY(check_text(walk, setting->key, entry->value));
	if (!yaml_node_is_null(entry->value))
		add_entry(walk, mapping, name, add_text(walk, yaml_node_text(entry->value)));
	else if (setting->type != SETTING_TEXT)
		return yaml_file_error(walk->file, entry->key,
				       "%s: has no value; give one, or remove the key",
				       setting->key);
	return NULL;
}

static struct error *copy_section(struct walk *walk, const char *section, const yaml_node_t *node,
				  int mapping)
{
	CLEANUP(vec_free) struct yaml_entry_vec entries = { 0 };
	CLEANUP(string_vec_free) struct string_vec names = key_children(section);

	walk->outline->has_continuous |= strcmp(section, "continuous") == 0;
	if (yaml_node_is_null(node))
		return NULL;
	if (node->type != YAML_MAPPING_NODE) {
		AUTO_FREE char *expected = xasprintf("keys such as `%s`", names.items[0]);

		return wrong_shape(walk, section, node, expected);
	}
	TRY(yaml_file_entries(walk->file, node, &entries));
	vec_for_each(entry, &entries) {
		const char *name = yaml_node_text(entry->key);
		AUTO_FREE char *key = key_join(section, name);

		if (!string_vec_contains(&names, name)) {
			AUTO_FREE char *advice = key_advice(section, name);

			return yaml_file_error(walk->file, entry->key, "%s: unknown key; %s", key,
					       advice);
		}
		if (setting_find(key)) {
			TRY(copy_setting(walk, setting_find(key), entry, mapping));
			continue;
		}
		int inner = add_mapping(walk);

		add_entry(walk, mapping, name, inner);
		TRY(copy_section(walk, key, entry->value, inner));
	}
	return NULL;
}

static int append_output(void *bytes, unsigned char *piece, size_t size)
{
	vec_append((struct byte_vec *)bytes, piece, size);
	return true;
}

struct error *outline_read(struct outline *outline, struct yaml_file *file)
{
	struct walk walk = { outline, file };
	CLEANUP(yaml_emitter_delete) yaml_emitter_t emitter;

	yaml_emitter_initialize(&emitter);
	yaml_emitter_set_output(&emitter, append_output, &outline->plain_yaml);
	yaml_document_initialize(&walk.plain, NULL, NULL, NULL, true, true);
	struct error *error = copy_section(&walk, "", yaml_document_get_root_node(&file->document),
					   add_mapping(&walk));

	if (!error && !yaml_emitter_dump(&emitter, &walk.plain))
		error = error_usage("%s: %s", file->path, emitter.problem);
	yaml_document_delete(&walk.plain);
	return error;
}

void outline_deinit(struct outline *outline)
{
	vec_free(&outline->plain_yaml);
	for (size_t i = 0; i < SETTING_COUNT; i++)
		vec_free(&outline->item_lines[i]);
}
