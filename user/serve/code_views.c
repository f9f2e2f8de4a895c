#include "serve/code_views.h"

#include <inttypes.h>
#include <sys/param.h>
#include <yajl/yajl_tree.h>

#include "report/recorded_code.h"

DEFINE_CLEANUP(yajl_val, yajl_tree_free)

static yajl_val member(yajl_val request, const char *key, yajl_type type)
{
	return yajl_tree_get(request, (const char *[]){ key, NULL }, type);
}

static struct error *text_member(yajl_val request, const char *key, const char **text)
{
	yajl_val value = member(request, key, yajl_t_string);

	*text = value ? value->u.string : "";
	return value ? NULL : error_new("the request has no text called %s", key);
}

static struct error *hex_member(yajl_val request, const char *key, uint64_t *number)
{
	const char *text;
	char *end;

	TRY(text_member(request, key, &text));
	*number = strtoull(text, &end, 16);
	if (end == text || *end || *number > UINT32_MAX)
		return error_new("the request's %s is not a 32-bit hexadecimal number", key);
	return NULL;
}

/* One build may be listed under several paths. Any that is still there will do. */
static struct error *open_requested(const struct profile *profile, yajl_val request,
				    enum lib_need need, struct object **out)
{
	const char *debug_id;

	TRY(text_member(request, "debugId", &debug_id));
	struct error *error = error_new("the profile has no library with the id %s", debug_id);

	table_for_each(struct profile_lib, lib, &profile->libs) {
		if (!error ||
		    strcasecmp(profile_string(profile, lib->breakpad_id) ?: "", debug_id) != 0)
			continue;
		error_destroy(error);
		error = recorded_lib_open(profile, lib, NULL, need, out);
	}
	return error;
}

static bool is_listed_source(const struct profile *profile, const char *file)
{
	table_for_each(struct profile_source, source, &profile->sources)
		if (strcmp(profile_string(profile, source->filename), file) == 0)
			return true;
	return false;
}

struct error *code_views_source(const struct code_views *views, const char *body,
				struct json_writer *reply)
{
	CLEANUP(yajl_tree_freep) yajl_val request = yajl_tree_parse(body, NULL, 0);
	CLEANUP(object_unrefp) struct object *object = NULL;
	const char *file;
	uint64_t relative_address;

	TRY(text_member(request, "file", &file));
	TRY(hex_member(request, "moduleOffset", &relative_address));
	if (!is_listed_source(views->profile, file))
		return error_new("the profile has no source file %s", file);
	struct error *error = open_requested(views->profile, request, NEED_TABLES, &object);

	if (!object)
		return error;
	AUTO_FREE char *text = NULL;

	TRY(recorded_source_check(object, views->symbol_directories, relative_address, file));
	TRY(recorded_source_read(file, &text));
	json_put_string(reply, "source", text);
	return NULL;
}

static void put_instruction(void *reply, size_t offset, const char *text)
{
	json_begin_array(reply, NULL);
	json_put_int(reply, NULL, offset);
	json_put_string(reply, NULL, text);
	json_end_array(reply);
}

struct error *code_views_assembly(const struct code_views *views, const char *body,
				  struct json_writer *reply)
{
	CLEANUP(yajl_tree_freep) yajl_val request = yajl_tree_parse(body, NULL, 0);
	CLEANUP(object_unrefp) struct object *object = NULL;
	uint64_t start, size_bytes;

	TRY(hex_member(request, "startAddress", &start));
	TRY(hex_member(request, "size", &size_bytes));
	struct error *error = open_requested(views->profile, request, NEED_CODE, &object);

	if (!object)
		return error;
	uint64_t end = start + size_bytes;

	if (member(request, "continueUntilFunctionEnd", yajl_t_true))
		end = MAX(end, recorded_function_end(object, views->symbol_directories, start));
	AUTO_FREE char *start_text = xasprintf("0x%" PRIx64, start);

	json_put_string(reply, "startAddress", start_text);
	json_begin_array(reply, "instructions");
	error = recorded_code_list(object, start, end, put_instruction, reply);
	json_end_array(reply);
	return error;
}
