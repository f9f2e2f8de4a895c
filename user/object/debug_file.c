#include "object/debug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>

#include "base/foreign_file.h"
#include "base/regular_file.h"
#include "base/user.h"
#include "object/section_data.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

struct search {
	const struct object *object;
	const struct string_vec *directories;
	int root_fd;
	bool is_in_own_directory; /* the user chose it, so its files are read in place */
	/* What the file must be. With neither an id nor a checksum, the caller checks it. */
	struct build_id build_id;
	bool has_checksum;
	uint32_t checksum;
	bool skips_checksum;

	struct object *found;
	struct error *refusal;
};

static struct search new_search(const struct object *object, const struct string_vec *directories)
{
	static const struct string_vec none;

	return (struct search){ object, directories ?: &none, AT_FDCWD };
}

static struct error *end_search(struct search *search, struct object **out)
{
	*out = search->found;
	if (!search->found)
		return search->refusal;
	error_destroy(search->refusal);
	return NULL;
}

static bool is_wanted_build(const struct search *search, const struct object *file)
{
	if (search->build_id.size && (file->build_id.size || !search->has_checksum))
		return build_id_equal(&search->build_id, &file->build_id);
	return !search->has_checksum || search->skips_checksum ||
	       libdeflate_crc32(0, file->file.data, file->file.size) == search->checksum;
}

static bool has_debug_information(const struct object *file)
{
	static const char *const sections[] = { ".symtab", ".debug_info", ".debug_str",
						".debug_frame", ".debug_info.dwo" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (section_data_exists(file, sections[i]))
			return true;
	}
	return false;
}

static void refuse(struct search *search, struct error *why)
{
	error_keep_first(&search->refusal, why);
}

static void consider(struct search *search, struct object *file)
{
	const struct object *object = search->object;

	if (!file || search->found || !object_is_intact(file))
		return;
	/* A link may well bear the object's own name. */
	if (file->file.size == object->file.size && file->content_hash == object->content_hash &&
	    build_id_equal(&file->build_id, &object->build_id))
		return;
	if (!is_wanted_build(search, file))
		refuse(search, error_new("%s belongs to another build", file->path));
	else if (has_debug_information(file))
		search->found = object_ref(file);
	else
		refuse(search, error_new("%s holds no debug information", file->path));
}

PRINTF_LIKE(2) static void try_path(struct search *search, const char *format, ...)
{
	CLEANUP(object_unrefp) struct object *file = NULL;
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = -1;
	va_list arguments;

	if (search->found)
		return;
	va_start(arguments, format);
	path = xvasprintf(format, arguments);
	va_end(arguments);
	fd = (search->is_in_own_directory ? regular_file_open : foreign_file_open)(search->root_fd,
										   path);
	if (fd >= 0)
		refuse(search, object_open(fd, path, &file));
	else if (errno == EINVAL)
		refuse(search, error_new("%s is not a regular file", path));
	else if (errno != ENOENT && errno != ENOTDIR)
		refuse(search, error_errno(errno, "cannot open %s", path));
	consider(search, file);
}

static void try_build_id(struct search *search, const char *directory)
{
	char hex[BUILD_ID_TEXT_BYTES];

	if (!search->build_id.size)
		return;
	build_id_format(&search->build_id, hex);
	try_path(search, "%s/.build-id/%.2s/%s.debug", directory, hex, hex + 2);
}

/* The user's directories, which may be flat or laid out by build id. */
static void try_directories(struct search *search, const char *name)
{
	search->is_in_own_directory = true;
	vec_for_each(directory, search->directories) {
		try_build_id(search, *directory);
		if (*name)
			try_path(search, "%s/%s", *directory, name);
	}
	search->is_in_own_directory = false;
}

/* Tries a relative path from the directory of `file`, itself below `prefix`. */
static void try_beside(struct search *search, const char *prefix, const struct object *file,
		       const char *path)
{
	if (file->path[0] == '/')
		try_path(search, "%s%.*s%s", prefix, (int)(basename(file->path) - file->path),
			 file->path, path);
}

/* The name in ".gnu_debuglink", or "". The search learns the checksum that follows it. */
static const char *read_debug_link(struct search *search)
{
	struct object_section section;
	struct reader reader = { 0 };
	const char *name;

	object_find_section(search->object, ".gnu_debuglink", &section);
	reader.bytes = section.bytes;
	name = reader_string(&reader);
	reader_take(&reader, -reader.offset % sizeof(search->checksum));
	search->checksum = reader_u32(&reader);
	search->has_checksum = !reader.failed;
	return reader.failed ? "" : basename(name);
}

static void seek_debug_file(struct search *search)
{
	const struct object *object = search->object;
	const char *link = read_debug_link(search), *own_name = basename(object->path);
	AUTO_FREE char *usual_name = xasprintf("%s.debug", own_name);
	AUTO_FREE char *hidden_link = xasprintf(".debug/%s", link);

	search->build_id = object->build_id;
	if (!search->build_id.size && !search->has_checksum)
		return;
	try_directories(search, link);
	try_directories(search, usual_name);
	try_directories(search, own_name);
	consider(search, object->attached[ATTACHED_DEBUG_FILE]);
	try_build_id(search, SYSTEM_DIRECTORY);
	if (!*link)
		return;
	try_beside(search, "", object, link);
	try_beside(search, "", object, hidden_link);
	try_beside(search, SYSTEM_DIRECTORY, object, link);
}

struct error *debug_file_find(const struct object *object, const struct string_vec *directories,
			      struct object **out)
{
	AS_USER(invoking_user());
	struct search search = new_search(object, directories);

	seek_debug_file(&search);
	return end_search(&search, out);
}

static const char *read_supplement_link(const struct object *debug, struct build_id *id)
{
	struct object_section section;
	struct reader reader = { 0 };
	const char *path;

	object_find_section(debug, ".gnu_debugaltlink", &section);
	reader.bytes = section.bytes;
	path = reader_string(&reader);
	*id = build_id_from_bytes(reader_take(&reader, reader_left(&reader)));
	return path;
}

struct build_id debug_file_supplement_id(const struct object *debug)
{
	struct build_id id;

	read_supplement_link(debug, &id);
	return id;
}

static void seek_supplement(struct search *search, const struct object *debug)
{
	const char *path = read_supplement_link(debug, &search->build_id);

	if (!search->build_id.size)
		return;
	try_directories(search, basename(path));
	consider(search, search->object->attached[ATTACHED_SUPPLEMENT]);
	try_build_id(search, SYSTEM_DIRECTORY);
	if (path[0] == '/')
		try_path(search, "%s", path);
	else
		try_beside(search, "", debug, path);
	refuse(search, error_new("%s is missing", path));
}

struct error *debug_file_find_supplement(const struct object *object, const struct object *debug,
					 const struct string_vec *directories, struct object **out)
{
	AS_USER(invoking_user());
	struct search search = new_search(object, directories);

	seek_supplement(&search, debug);
	return end_search(&search, out);
}

static void seek_package(struct search *search)
{
	const struct object *object = search->object;
	AUTO_FREE char *name = xasprintf("%s.dwp", basename(object->path));

	try_directories(search, name);
	consider(search, object->attached[ATTACHED_PACKAGE]);
	try_beside(search, "", object, name);
	try_beside(search, SYSTEM_DIRECTORY, object, name);
}

struct error *debug_file_find_package(const struct object *object,
				      const struct string_vec *directories, struct object **out)
{
	AS_USER(invoking_user());
	struct search search = new_search(object, directories);

	seek_package(&search);
	return end_search(&search, out);
}

struct error *debug_file_find_split(const struct object *object, const char *path,
				    const struct string_vec *directories, struct object **out)
{
	AS_USER(invoking_user());
	struct search search = new_search(object, directories);

	try_path(&search, "%s", path);
	try_directories(&search, basename(path));
	try_beside(&search, "", object, basename(path));
	refuse(&search, error_new("%s is missing", path));
	return end_search(&search, out);
}

void debug_files_attach(struct object *object, int root_fd)
{
	AS_USER(invoking_user());
	struct object **attached = object->attached;
	struct search inside = new_search(object, NULL), search;

	/* A checksum reads the whole file, which can wait until the file is needed. */
	inside.skips_checksum = true;
	inside.root_fd = root_fd;

	search = inside;
	seek_debug_file(&search);
	error_destroy(end_search(&search, &attached[ATTACHED_DEBUG_FILE]));
	search = inside;
	seek_supplement(&search, attached[ATTACHED_DEBUG_FILE] ?: object);
	error_destroy(end_search(&search, &attached[ATTACHED_SUPPLEMENT]));
	search = inside;
	seek_package(&search);
	error_destroy(end_search(&search, &attached[ATTACHED_PACKAGE]));
}
