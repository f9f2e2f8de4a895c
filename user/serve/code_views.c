#include "serve/code_views.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <yajl/yajl_tree.h>

#include "base/file.h"
#include "base/regular_file.h"
#include "base/text.h"
#include "serve/disassemble.h"
#include "symbol/symbolizer.h"

enum {
	SOURCE_LIMIT_BYTES = 32 << 20,
	CODE_LIMIT_BYTES = 1 << 20,
};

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

static bool has_build_id(const struct object *object, const char *code_id)
{
	char hex[BUILD_ID_TEXT_BYTES];

	build_id_format(&object->build_id, hex);
	return *hex && strcasecmp(hex, code_id) == 0;
}

static struct error *open_build(const char *path, const char *code_id, struct object **out)
{
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, path);
	CLEANUP(object_unrefp) struct object *object = NULL;

	if (strcmp(path, "[vdso]") == 0)
		TRY(object_open_vdso(&object));
	else if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	else
		TRY(object_open(fd, path, &object));
	if (!has_build_id(object, code_id))
		return error_new("%s is not the build that was recorded, %s", path, code_id);
	*out = TAKE(object);
	return NULL;
}

/* Whether a debug file will do, which has the tables but not the code. */
enum need {
	NEED_CODE,
	NEED_TABLES
};

static struct error *open_lib(const struct profile *profile, const struct profile_lib *lib,
			      enum need need, struct object **out)
{
	const char *path = profile_string(profile, lib->path) ?: "";
	const char *debug_path = profile_string(profile, lib->debug_path);
	const char *code_id = profile_string(profile, lib->code_id);

	if (!code_id)
		return error_new("%s has no build id to check it by; link it with --build-id",
				 path);
	struct error *error = open_build(path, code_id, out);

	if (!error || need == NEED_CODE || !debug_path)
		return error;
	/* If neither will do, the binary's fault is the one worth telling. */
	CLEANUP(error_destroyp) struct error *debug_error = open_build(debug_path, code_id, out);

	if (debug_error)
		return error;
	error_destroy(error);
	return NULL;
}

/* One build may be listed under several paths. Any that is still there will do. */
static struct error *open_requested(const struct profile *profile, yajl_val request, enum need need,
				    struct object **out)
{
	const char *debug_id;

	TRY(text_member(request, "debugId", &debug_id));
	struct error *error = error_new("the profile has no library with the id %s", debug_id);

	table_for_each(struct profile_lib, lib, &profile->libs) {
		if (!error ||
		    strcasecmp(profile_string(profile, lib->breakpad_id) ?: "", debug_id) != 0)
			continue;
		error_destroy(error);
		error = open_lib(profile, lib, need, out);
	}
	return error;
}

static void resolve(const struct code_views *views, struct object *object,
		    enum symbol_detail detail, uint64_t relative_address, symbol_visitor *visit,
		    void *context)
{
	const struct symbolizer_options options = { detail, views->symbol_directories };
	CLEANUP(symbolizer_destroyp) struct symbolizer *symbolizer = symbolizer_create(&options);

	free(symbolizer_resolve(symbolizer, object, &relative_address, 1, visit, context));
}

struct file_search {
	const char *file;
	bool is_named;
};

static void search_frames(void *context, size_t index __attribute__((unused)),
			  const struct symbol_info *info)
{
	struct file_search *search = context;

	for (size_t i = 0; i < info->frame_count; i++)
		if (info->frames[i].file && strcmp(info->frames[i].file, search->file) == 0)
			search->is_named = true;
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
	CLEANUP(vec_free) struct byte_vec source = { 0 };
	struct file_search search = { 0 };
	uint64_t relative_address;

	TRY(text_member(request, "file", &search.file));
	TRY(hex_member(request, "moduleOffset", &relative_address));
	if (!is_listed_source(views->profile, search.file))
		return error_new("the profile has no source file %s", search.file);
	struct error *error = open_requested(views->profile, request, NEED_TABLES, &object);

	if (!object)
		return error;
	resolve(views, object, SYMBOL_DETAIL_LINES, relative_address, search_frames, &search);
	if (!search.is_named)
		return error_new("the debug information of %s does not name %s at 0x%" PRIx64,
				 object->path, search.file, relative_address);
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, search.file);

	if (fd < 0)
		return error_errno(errno, "cannot open %s", search.file);
	TRY(error_wrap(file_read_all(fd, SOURCE_LIMIT_BYTES, &source), "cannot read %s",
		       search.file));
	AUTO_FREE char *text = text_repaired((const char *)source.items, source.count);

	json_put_string(reply, "source", text);
	return NULL;
}

static void find_function_end(void *end_address, size_t index __attribute__((unused)),
			      const struct symbol_info *info)
{
	uint64_t *end = end_address;

	if (info->symbol && info->symbol_relative_address + info->symbol_size_bytes > *end)
		*end = info->symbol_relative_address + info->symbol_size_bytes;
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
	const struct object_segment *segment = object_segment_at(object, start);
	uint64_t end = start + size_bytes;

	if (!segment || !segment->is_executable)
		return error_new("%s has no code at 0x%" PRIx64, object->path, start);
	if (member(request, "continueUntilFunctionEnd", yajl_t_true))
		resolve(views, object, SYMBOL_DETAIL_FUNCTIONS, start, find_function_end, &end);
	AUTO_FREE char *start_text = xasprintf("0x%" PRIx64, start);

	json_put_string(reply, "startAddress", start_text);
	json_begin_array(reply, "instructions");
	error = disassemble(object->elf_machine, object_bytes_at(object, start),
			    end - start < CODE_LIMIT_BYTES ? end - start : CODE_LIMIT_BYTES, start,
			    put_instruction, reply);
	json_end_array(reply);
	if (!error && !object_is_intact(object))
		return error_new("%s was rewritten while it was being read", object->path);
	return error;
}
