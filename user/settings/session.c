#include "settings/session.h"

#include <cyaml/cyaml.h>
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "base/user.h"
#include "settings/keys.h"
#include "settings/outline.h"
#include "settings/variables.h"

/* What libcyaml loads and saves. Values stay text, so that files and flags share one parser. */
union session_value {
	char *text;
	struct string_vec texts;
	struct label_vec labels;
	struct rule_vec rules;
};

struct session {
	union session_value values[SETTING_COUNT];
};

struct schema {
	cyaml_schema_value_t root;
	VEC(void *) allocations;
};

#define QUOTED_POINTER (CYAML_FLAG_POINTER | CYAML_FLAG_SCALAR_QUOTE_DOUBLE)

static const cyaml_config_t config = { .mem_fn = cyaml_mem, .log_level = CYAML_LOG_ERROR };
static const cyaml_schema_value_t word_schema = {
	CYAML_VALUE_STRING(CYAML_FLAG_POINTER, char, 0, CYAML_UNLIMITED),
};
static const cyaml_schema_value_t text_schema = {
	CYAML_VALUE_STRING(QUOTED_POINTER, char, 0, CYAML_UNLIMITED),
};
static const cyaml_schema_field_t label_fields[] = {
	CYAML_FIELD_STRING_PTR("name", QUOTED_POINTER, struct label, name, 1, CYAML_UNLIMITED),
	CYAML_FIELD_SEQUENCE_COUNT("prefixes", CYAML_FLAG_POINTER | CYAML_FLAG_FLOW, struct label,
				   prefixes.items, prefixes.count, &text_schema, 1,
				   CYAML_UNLIMITED),
	CYAML_FIELD_END,
};
static const cyaml_schema_value_t label_schema = {
	CYAML_VALUE_MAPPING(CYAML_FLAG_DEFAULT, struct label, label_fields),
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name */
#define RULE_FIELD(name)                                                           \
	CYAML_FIELD_SEQUENCE_COUNT(                                                \
		#name, CYAML_FLAG_POINTER | CYAML_FLAG_FLOW | CYAML_FLAG_OPTIONAL, \
		struct attribute_rule, name.items, name.count, &text_schema, 0, CYAML_UNLIMITED)
/* NOLINTEND(bugprone-macro-parentheses) */

static const cyaml_schema_field_t rule_fields[] = {
	RULE_FIELD(where), RULE_FIELD(set), RULE_FIELD(rename), RULE_FIELD(drop), CYAML_FIELD_END,
};
static const cyaml_schema_value_t rule_schema = {
	CYAML_VALUE_MAPPING(CYAML_FLAG_DEFAULT, struct attribute_rule, rule_fields),
};

static cyaml_schema_value_t setting_schema(const struct setting *setting)
{
	const cyaml_flag_e list_flags = CYAML_FLAG_POINTER | CYAML_FLAG_FLOW;

	if (setting->type == SETTING_LABELS)
		return (cyaml_schema_value_t){ CYAML_VALUE_SEQUENCE(
			CYAML_FLAG_POINTER, struct label, &label_schema, 0, CYAML_UNLIMITED) };
	if (setting->type == SETTING_RULES)
		return (cyaml_schema_value_t){ CYAML_VALUE_SEQUENCE(
			CYAML_FLAG_POINTER, struct attribute_rule, &rule_schema, 0,
			CYAML_UNLIMITED) };
	if (setting_is_list(setting))
		return (cyaml_schema_value_t){ CYAML_VALUE_SEQUENCE(
			list_flags, char *,
			setting->type == SETTING_PIDS ? &word_schema : &text_schema, 0,
			CYAML_UNLIMITED) };
	return setting->type == SETTING_TEXT ? text_schema : word_schema;
}

/* Every section maps onto the whole `struct session`. With `only`, those it leaves empty go. */
static cyaml_schema_value_t section_schema(struct schema *schema, const char *section,
					   const struct session *only)
{
	CLEANUP(string_vec_free) struct string_vec names = key_children(section);
	cyaml_schema_field_t *fields = xcalloc(names.count + 1, sizeof(*fields)), *next = fields;

	vec_push(&schema->allocations, fields);
	vec_for_each(name, &names) {
		AUTO_FREE char *key = key_join(section, *name);
		const struct setting *setting = setting_find(key);
		cyaml_schema_field_t field = { .count_size = sizeof(size_t) };

		if (setting) {
			size_t index = setting - setting_catalog;

			if (only && !only->values[index].text)
				continue;
			field.data_offset = index * sizeof(union session_value);
			field.count_offset =
				field.data_offset + offsetof(union session_value, texts.count);
			field.value = setting_schema(setting);
		} else {
			field.value = section_schema(schema, key, only);
			if (!field.value.mapping.fields->key)
				continue;
		}
		field.key = *name;
		field.value.flags |= CYAML_FLAG_OPTIONAL;
		vec_push(&schema->allocations, TAKE(*name));
		*next++ = field;
	}
	return (cyaml_schema_value_t){ CYAML_VALUE_MAPPING(CYAML_FLAG_DEFAULT, struct session,
							   fields) };
}

static void schema_init(struct schema *schema, const struct session *only)
{
	*schema = (struct schema){ 0 };
	schema->root = section_schema(schema, "", only);
	schema->root.flags |= CYAML_FLAG_POINTER;
}

static void schema_deinit(struct schema *schema)
{
	vec_for_each(allocation, &schema->allocations)
		free(*allocation);
	vec_free(&schema->allocations);
}

static struct error *at_line(const struct settings *settings, const struct setting *setting,
			     const struct yaml_node *node, struct error *error)
{
	return error_wrap(error, "%s:%u: %s", settings->file, node->line, setting->key);
}

/* A file for `record` has ${NAME} where it means it for a shell, so that stays as it is. */
static void expand(const struct settings *settings, const struct setting *setting,
		   const struct yaml_node *node, char **text)
{
	bool is_for_daemon = settings->use == SETTINGS_FOR_DAEMON || settings->file_has_continuous;

	if (setting->type == SETTING_RULES ||
	    (is_for_daemon && setting->only_for != SETTINGS_FOR_RECORD))
		error_warn(at_line(settings, setting, node, variables_expand(text)));
}

static struct error *apply_rules(struct settings *settings, const struct setting *setting,
				 struct rule_vec *rules, const struct yaml_node *list)
{
	settings->attribute_rules = *rules;
	*rules = (struct rule_vec){ 0 };
	for (size_t i = 0; i < settings->attribute_rules.count; i++) {
		struct attribute_rule *rule = &settings->attribute_rules.items[i];
		const struct yaml_node *node = list->entries.items[i].value;

		vec_for_each(text, &rule->where)
			expand(settings, setting, node, text);
		vec_for_each(text, &rule->set)
			expand(settings, setting, node, text);
		TRY(at_line(settings, setting, node, rule_check(rule)));
	}
	return NULL;
}

static struct error *apply(struct draft *draft, const struct setting *setting,
			   union session_value *value, const struct yaml_entry *given)
{
	struct settings *settings = draft->settings;

	draft_origin(draft, setting)->line = given->key->line;
	setting_clear(settings, setting);
	if (!setting_is_list(setting)) {
		expand(settings, setting, given->key, &value->text);
		return draft_blame(draft, setting, setting_parse(settings, setting, value->text));
	}
	if (setting->type == SETTING_RULES)
		return apply_rules(settings, setting, &value->rules, given->value);
	if (setting->type == SETTING_LABELS) {
		settings->labels = value->labels;
		value->labels = (struct label_vec){ 0 };
		return NULL;
	}
	for (size_t i = 0; i < value->texts.count; i++) {
		const struct yaml_node *node = given->value->entries.items[i].value;

		expand(settings, setting, node, &value->texts.items[i]);
		TRY(at_line(settings, setting, node,
			    setting_parse(settings, setting, value->texts.items[i])));
	}
	return NULL;
}

static struct error *load(struct draft *draft, const struct outline *outline, struct bytes text)
{
	CLEANUP(schema_deinit) struct schema schema;
	struct session *session = NULL;
	struct error *error = NULL;

	schema_init(&schema, NULL);
	cyaml_err_t failure = cyaml_load_data(text.data, text.size, &config, &schema.root,
					      (cyaml_data_t **)&session, NULL);

	if (failure)
		return error_usage("%s: %s", outline->file.path, cyaml_strerror(failure));
	for (size_t i = 0; i < SETTING_COUNT && !error; i++)
		if (outline->given[i].key)
			error = apply(draft, &setting_catalog[i], &session->values[i],
				      &outline->given[i]);
	cyaml_free(&config, &schema.root, session, 0);
	return error;
}

struct error *session_parse(struct draft *draft, const char *path, struct bytes text)
{
	CLEANUP(outline_deinit) struct outline outline = { 0 };
	CLEANUP(vec_free) struct byte_vec long_form = { 0 };

	draft->settings->file = xstrdup(path);
	TRY(outline_read(&outline, path, text));
	draft->settings->file_has_continuous = outline.has_continuous;
	if (!outline.file.has_short_forms)
		return load(draft, &outline, text);
	/* libcyaml knows one spelling of each shape, and not `<<`. */
	TRY(yaml_file_write(&outline.file, &long_form));
	return load(draft, &outline, (struct bytes){ long_form.items, long_form.count });
}

static struct error *read_file(const char *path, struct byte_vec *text)
{
	AS_USER(invoking_user());
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? error_new("%s", strerror(errno))
		      : file_read_all(fd, YAML_MAX_FILE_BYTES, text);
}

struct error *session_load(struct draft *draft, const char *path)
{
	CLEANUP(vec_free) struct byte_vec text = { 0 };
	CLEANUP(error_destroyp) struct error *error = read_file(path, &text);

	if (error)
		return error_usage("cannot read the session file %s: %s", path, error->message);
	return session_parse(draft, path, (struct bytes){ text.items, text.count });
}

/* A file that has keys for both commands keeps them all. */
static bool is_written(const struct settings *settings, const struct setting *setting)
{
	return setting_applies(setting, settings->use) ||
	       (setting->only_for == SETTINGS_FOR_DAEMON && settings->file_has_continuous);
}

static struct error *save(const struct session *session, FILE *out)
{
	CLEANUP(schema_deinit) struct schema schema;
	AUTO_FREE char *yaml = NULL;
	size_t length;

	schema_init(&schema, session);
	cyaml_err_t failure = cyaml_save_data(&yaml, &length, &config, &schema.root, session, 0);

	if (failure)
		return error_new("cannot write the settings as YAML: %s", cyaml_strerror(failure));
	yaml_print_unescaped((struct bytes){ (const uint8_t *)yaml, length }, out);
	return NULL;
}

struct error *session_write(const struct settings *settings, FILE *out)
{
	struct string_vec texts[SETTING_COUNT] = { 0 };
	struct session session = { 0 };

	for (size_t i = 0; i < SETTING_COUNT; i++) {
		const struct setting *setting = &setting_catalog[i];

		if (is_written(settings, setting))
			texts[i] = setting_spell(settings, setting);
		if (setting->type == SETTING_LABELS)
			session.values[i].labels = settings->labels;
		else if (setting->type == SETTING_RULES)
			session.values[i].rules = settings->attribute_rules;
		else if (setting_is_list(setting))
			session.values[i].texts = texts[i];
		else if (texts[i].count)
			session.values[i].text = texts[i].items[0];
	}
	struct error *error = save(&session, out);

	for (size_t i = 0; i < SETTING_COUNT; i++)
		string_vec_free(&texts[i]);
	return error;
}
