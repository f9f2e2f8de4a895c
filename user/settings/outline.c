#include "settings/outline.h"

#include "base/text.h"
#include "settings/keys.h"

static bool is_null(const struct yaml_node *node)
{
	return node->is_unquoted && (!*node->text || strcmp(node->text, "~") == 0 ||
				     strcasecmp(node->text, "null") == 0);
}

static struct error *wrong_shape(const struct yaml_file *file, const char *key,
				 const struct yaml_node *node, const char *expected)
{
	static const char *const found[] = {
		[YAML_TEXT] = "a single value",
		[YAML_LIST] = "a list",
		[YAML_MAPPING] = "keys with values; text with braces or a colon needs quotes",
	};

	return yaml_file_error(
		file, node, "%s: expected %s, not %s%s", *key ? key : "the session", expected,
		found[node->kind],
		strchr(node->text ?: "", ':') ? "; put a space after each key's colon" : "");
}

static struct error *check_text(const struct yaml_file *file, const char *key,
				const struct yaml_node *node)
{
	static const char *const curly_quotes[] = { "\u201c", "\u2018", "\u201e" };

	if (node->kind != YAML_TEXT)
		return wrong_shape(file, key, node, "a single value");
	for (size_t i = 0; i < ARRAY_SIZE(curly_quotes); i++)
		if (node->is_unquoted && text_starts_with(node->text, curly_quotes[i]))
			return yaml_file_error(file, node,
					       "%s: %s has curly quotes; type straight ones", key,
					       node->text);
	return NULL;
}

/* Nothing is an empty list, and anything else but a list is a list of one. */
static struct error *open_list(struct yaml_file *file, struct yaml_node **node)
{
	struct yaml_node *only = *node;

	if (only->kind == YAML_LIST)
		return yaml_file_open(file, node);
	*node = yaml_file_spell_out(file, YAML_LIST, only);
	if (!is_null(only))
		vec_push(&(*node)->entries, (struct yaml_entry){ .value = only });
	return NULL;
}

static struct error *check_prefixes(struct yaml_file *file, struct yaml_node **list)
{
	TRY(open_list(file, list));
	if (!(*list)->entries.count)
		return yaml_file_error(file, *list, "labels.prefixes: the list is empty");
	vec_for_each(item, &(*list)->entries) {
		TRY(check_text(file, "labels.prefixes", item->value));
		if (!*item->value->text)
			return yaml_file_error(
				file, item->value,
				"labels.prefixes: an empty prefix matches everything");
	}
	return NULL;
}

static struct error *check_label(struct yaml_file *file, struct yaml_node **label)
{
	bool has_name = false, has_prefixes = false;

	if ((*label)->kind != YAML_MAPPING)
		return wrong_shape(file, "labels", *label, "a label with `name` and `prefixes`");
	TRY(yaml_file_open(file, label));
	vec_for_each(entry, &(*label)->entries) {
		if (strcmp(entry->key->text, "name") == 0) {
			TRY(check_text(file, "labels.name", entry->value));
			has_name = *entry->value->text;
		} else if (strcmp(entry->key->text, "prefixes") == 0) {
			TRY(check_prefixes(file, &entry->value));
			has_prefixes = true;
		} else {
			return yaml_file_error(
				file, entry->key,
				"labels.%s: unknown key; the keys here are name, prefixes",
				entry->key->text);
		}
	}
	if (has_name && has_prefixes)
		return NULL;
	return yaml_file_error(file, *label, "labels: this label has no `%s`",
			       has_prefixes ? "name" : "prefixes");
}

/* Adds a mapping's entries to the list, as NAME=VALUE. */
static struct error *spell_out_pairs(struct yaml_file *file, const char *key,
				     struct yaml_node *mapping, struct yaml_node *list)
{
	TRY(yaml_file_open(file, &mapping));
	vec_for_each(entry, &mapping->entries) {
		struct yaml_node *pair = yaml_file_spell_out(file, YAML_TEXT, entry->key);

		TRY(check_text(file, key, entry->value));
		pair->text = xasprintf("%s=%s", entry->key->text, entry->value->text);
		vec_push(&list->entries, (struct yaml_entry){ .value = pair });
	}
	file->has_short_forms = true; /* even if it was empty */
	return NULL;
}

static struct error *check_rule(struct yaml_file *file, struct yaml_node **rule);

static struct error *check_list(struct yaml_file *file, const char *key, enum setting_type type,
				struct yaml_node **list)
{
	if (type == SETTING_COMMAND && strpbrk((*list)->text ?: "", " \t\n"))
		return yaml_file_error(file, *list,
				       "%s: list the words, as in [make, -j8], or for a shell "
				       "[sh, -c, \"make -j8\"]",
				       key);
	TRY(open_list(file, list));
	CLEANUP(vec_free) typeof((*list)->entries) items = (*list)->entries;

	(*list)->entries = (typeof(items)){ 0 };
	vec_for_each(item, &items) {
		if (type == SETTING_PAIRS && item->value->kind == YAML_MAPPING) {
			TRY(spell_out_pairs(file, key, item->value, *list));
			continue;
		}
		if (type == SETTING_LABELS)
			TRY(check_label(file, &item->value));
		else if (type == SETTING_RULES)
			TRY(check_rule(file, &item->value));
		else
			TRY(check_text(file, key, item->value));
		vec_push(&(*list)->entries, *item);
	}
	return NULL;
}

static struct error *check_rule(struct yaml_file *file, struct yaml_node **rule)
{
	if ((*rule)->kind != YAML_MAPPING)
		return wrong_shape(file, "attributes", *rule,
				   "a rule with `set`, `rename` or `drop`");
	TRY(yaml_file_open(file, rule));
	vec_for_each(entry, &(*rule)->entries) {
		const char *name = entry->key->text;
		AUTO_FREE char *key = key_join("attributes", name);
		bool has_pairs =
			!strcmp(name, "where") || !strcmp(name, "set") || !strcmp(name, "rename");

		if (!has_pairs && strcmp(name, "drop") != 0)
			return yaml_file_error(
				file, entry->key,
				"%s: unknown key; the keys here are where, set, rename, drop", key);
		TRY(check_list(file, key, has_pairs ? SETTING_PAIRS : SETTING_LIST, &entry->value));
	}
	return NULL;
}

static struct error *check_setting(struct yaml_file *file, const struct setting *setting,
				   struct yaml_entry *entry)
{
	if (setting_is_list(setting))
		return check_list(file, setting->key, setting->type, &entry->value);
	if (!is_null(entry->value))
		return check_text(file, setting->key, entry->value);
	if (setting->type != SETTING_TEXT)
		return yaml_file_error(file, entry->key,
				       "%s: has no value; give one, or remove the key",
				       setting->key);
	entry->value = yaml_file_spell_out(file, YAML_TEXT, entry->value);
	entry->value->text = xstrdup("");
	return NULL;
}

static struct error *check_section(struct outline *outline, const char *section,
				   struct yaml_node **node)
{
	CLEANUP(string_vec_free) struct string_vec names = key_children(section);
	struct yaml_file *file = &outline->file;

	outline->has_continuous |= strcmp(section, "continuous") == 0;
	if (is_null(*node))
		*node = yaml_file_spell_out(file, YAML_MAPPING, *node);
	if ((*node)->kind != YAML_MAPPING) {
		AUTO_FREE char *expected = xasprintf("keys such as `%s`", names.items[0]);

		return wrong_shape(file, section, *node, expected);
	}
	TRY(yaml_file_open(file, node));
	vec_for_each(entry, &(*node)->entries) {
		AUTO_FREE char *key = key_join(section, entry->key->text);
		const struct setting *setting = setting_find(key);

		if (!string_vec_contains(&names, entry->key->text)) {
			AUTO_FREE char *advice = key_advice(section, entry->key->text);

			return yaml_file_error(file, entry->key, "%s: unknown key; %s", key,
					       advice);
		}
		TRY(setting ? check_setting(file, setting, entry)
			    : check_section(outline, key, &entry->value));
		if (setting)
			outline->given[setting - setting_catalog] = *entry;
	}
	return NULL;
}

struct error *outline_read(struct outline *outline, const char *path, struct bytes text)
{
	TRY(yaml_file_parse(&outline->file, path, text));
	return check_section(outline, "", &outline->file.root);
}

void outline_deinit(struct outline *outline)
{
	yaml_file_deinit(&outline->file);
}
