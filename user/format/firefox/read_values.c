/* Checked access to the members and elements of a profile's JSON tree. */
#include <ctype.h>

#include "format/firefox/reader.h"

void read_fail(struct firefox_reader *reader, const char *format, ...)
{
	va_list arguments;

	if (reader->error)
		return;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	reader->error = error_new("%s", message);
}

static void reject(struct file_object object, const char *key, const char *complaint)
{
	read_fail(object.reader, "it is corrupt: %s.%s %s", object.name, key, complaint);
}

void reject_at(const struct file_array *array, size_t row, const char *complaint)
{
	read_fail(array->reader, "it is corrupt: %s.%s[%zu] %s", array->owner, array->key, row,
		  complaint);
}

/* JSON_NODES stands for any array. */
static struct json_node *member(struct file_object object, const char *key, enum json_kind kind,
				enum presence presence)
{
	struct json_node *node = json_member(object.node, key);

	if (node && (kind == JSON_NODES ? json_is_array(node) : node->kind == kind))
		return node;
	if (node)
		reject(object, key, "has the wrong type");
	else if (presence == REQUIRED && object.node)
		reject(object, key, "is missing");
	return NULL;
}

struct file_object member_object(struct file_object object, const char *key, enum presence presence)
{
	return (struct file_object){ object.reader, member(object, key, JSON_OBJECT, presence),
				     key };
}

struct file_object member_table(struct file_object object, const char *key, enum presence presence)
{
	struct file_object table = member_object(object, key, presence);

	if (member(table, "length", JSON_NUMBER, REQUIRED))
		table.length = member_u32(table, "length");
	return table;
}

struct file_array member_array(struct file_object object, const char *key, enum presence presence)
{
	const struct json_node *node = member(object, key, JSON_NODES, presence);

	return (struct file_array){ object.reader, node, object.name, key, node ? node->count : 0 };
}

struct file_array member_column(struct file_object table, const char *key, enum presence presence)
{
	struct file_array column = member_array(table, key, presence);

	if (column.node && column.count != table.length)
		read_fail(table.reader, "it is corrupt: %s.%s has %zu rows, but the length is %zu",
			  table.name, key, column.count, table.length);
	return column;
}

string_id member_string(struct file_object object, const char *key, enum presence presence)
{
	const struct json_node *node = member(object, key, JSON_STRING, presence);

	return node ? node->string : NO_INDEX;
}

/* -1 if absent. */
static int64_t member_below(struct file_object object, const char *key, int64_t limit)
{
	const struct json_node *node = member(object, key, JSON_NUMBER, OPTIONAL);

	if (node && is_integer_within(node->number, 0, limit - 1))
		return (int64_t)node->number;
	if (node)
		reject(object, key, "is out of range");
	return -1;
}

uint32_t member_u32(struct file_object object, const char *key)
{
	int64_t value = member_below(object, key, (int64_t)UINT32_MAX + 1);

	return value < 0 ? 0 : value;
}

uint32_t member_row(struct file_object object, const char *key, const struct u32_vec *rows)
{
	int64_t index = member_below(object, key, rows->count);

	return index < 0 ? NO_INDEX : rows->items[index];
}

int64_t member_time(struct file_object object, const char *key)
{
	const struct json_node *node = member(object, key, JSON_NUMBER, OPTIONAL);

	if (node && fabs(node->number * NS_PER_MS) <= (double)MAX_TIME_NS)
		return llrint(node->number * NS_PER_MS);
	if (node)
		reject(object, key, "is out of range");
	return NO_TIME;
}

struct task_id member_task(struct file_object object, const char *key)
{
	const struct json_node *node = json_member(object.node, key);
	char *end;

	if (!node || node->kind != JSON_STRING)
		return (struct task_id){ .number = member_u32(object, key) };
	unsigned long number = strtoul(node->text, &end, 10);
	unsigned long reuse = *end == '.' ? strtoul(end + 1, &end, 10) : 0;

	if (*end || !isdigit((unsigned char)node->text[0]) || (number | reuse) > UINT32_MAX)
		reject(object, key, "is no process or thread id");
	return (struct task_id){ number, reuse };
}

static struct json_node *element(const struct file_array *array, size_t row, enum json_kind kind,
				 enum presence presence)
{
	struct json_node *node = array->node ? json_node_at(array->node, row) : NULL;

	if (node && node->kind == kind)
		return node;
	if (presence == REQUIRED || !isnan(number_at(array, row)))
		reject_at(array, row, "has the wrong type");
	return NULL;
}

struct file_object object_at(const struct file_array *array, size_t row, enum presence presence)
{
	return (struct file_object){ array->reader, element(array, row, JSON_OBJECT, presence),
				     array->key };
}

string_id string_at(const struct file_array *array, size_t row, enum presence presence)
{
	const struct json_node *node = element(array, row, JSON_STRING, presence);

	return node ? node->string : NO_INDEX;
}
