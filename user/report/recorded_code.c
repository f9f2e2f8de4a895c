#include "report/recorded_code.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/regular_file.h"
#include "base/text.h"
#include "resolve/libs.h"
#include "runtime/runtime.h"
#include "symbol/symbolizer.h"

enum {
	SOURCE_LIMIT_BYTES = 32 << 20,
	CODE_LIMIT_BYTES = 1 << 20,
};

/* A file without a build id, as Go's linker long made them, is known by its contents. */
static bool is_recorded_build(const struct profile *profile, const struct profile_lib *lib,
			      const struct object *object)
{
	char hex[BUILD_ID_TEXT_BYTES];
	AUTO_FREE char *breakpad_id = breakpad_id_of(&object->build_id, object);

	build_id_format(&object->build_id, hex);
	if (lib->code_id == NO_INDEX)
		return !*hex && profile_string_is(profile, lib->breakpad_id, breakpad_id);
	return *hex && strcasecmp(hex, profile_string(profile, lib->code_id)) == 0;
}

static bool has_code(const struct object *object)
{
	struct object_section text;

	return !object->sections.count || object_find_section(object, ".text", &text);
}

static struct error *open_build(const struct profile *profile, const struct profile_lib *lib,
				const char *path, enum lib_need need, struct object **out)
{
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, path);
	CLEANUP(object_unrefp) struct object *object = NULL;

	if (strcmp(path, "[vdso]") == 0)
		TRY(object_open_vdso(&object));
	else if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	else
		TRY(object_open(fd, path, &object));
	if (!is_recorded_build(profile, lib, object))
		return error_new("%s is not the build that was recorded%s%s", path,
				 lib->code_id == NO_INDEX ? "" : ", ",
				 profile_string(profile, lib->code_id) ?: "");
	if (need == NEED_CODE && !has_code(object))
		return error_new("%s holds no code", path);
	*out = TAKE(object);
	return NULL;
}

static bool try_build(const struct profile *profile, const struct profile_lib *lib,
		      const char *path, enum lib_need need, struct object **out)
{
	CLEANUP(error_destroyp) struct error *error = open_build(profile, lib, path, need, out);

	return !error;
}

struct error *recorded_lib_open(const struct profile *profile, const struct profile_lib *lib,
				const struct string_vec *directories, enum lib_need need,
				struct object **out)
{
	const char *path = profile_string(profile, lib->path) ?: "";
	const char *debug_path = profile_string(profile, lib->debug_path) ?: "";

	/* The file that gave the names comes first, as the one at `path` may be stripped. */
	if (try_build(profile, lib, debug_path, need, out))
		return NULL;
	for (size_t i = 0; directories && i < directories->count; i++) {
		AUTO_FREE char *copy = xasprintf("%s/%s", directories->items[i], basename(path));

		if (try_build(profile, lib, copy, need, out))
			return NULL;
	}
	return open_build(profile, lib, path, need, out);
}

static void resolve(const struct string_vec *directories, struct object *object,
		    enum symbol_detail detail, uint64_t relative_address, symbol_visitor *visit,
		    void *context)
{
	const struct symbolizer_options options = { detail, directories };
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

struct error *recorded_source_check(struct object *object, const struct string_vec *directories,
				    uint64_t relative_address, const char *file)
{
	struct file_search search = { file };

	resolve(directories, object, SYMBOL_DETAIL_LINES, relative_address, search_frames, &search);
	if (!search.is_named)
		return error_new("the debug information of %s does not name %s at 0x%" PRIx64,
				 object->path, file, relative_address);
	return NULL;
}

struct error *recorded_source_read(const char *file, char **text)
{
	CLEANUP(vec_free) struct byte_vec source = { 0 };
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, file);

	if (fd < 0)
		return error_errno(errno, "cannot open %s", file);
	TRY(error_wrap(file_read_all(fd, SOURCE_LIMIT_BYTES, &source), "cannot read %s", file));
	*text = text_repaired((const char *)source.items, source.count);
	return NULL;
}

/* Where no build can vouch for a file, as for a script, it must at least be named like source. */
static bool is_named_as_source(const char *file)
{
	return runtime_is_source(file) || text_ends_with(file, ".go");
}

/* Gives the text even with the error that it is newer than the profile. */
static struct error *read_dated(const struct profile *profile, const char *file, char **text)
{
	double end_seconds = ((double)profile->start_unix_ns + profile->end_ns) / NS_PER_SECOND;
	struct stat status;

	TRY(recorded_source_read(file, text));
	if (profile->start_unix_ns && !stat(file, &status) && status.st_mtime > end_seconds)
		return error_new("%s was written after the recording, so its lines may have moved",
				 file);
	return NULL;
}

struct error *recorded_source_of(const struct profile *profile, const struct profile_frame *frame,
				 const struct string_vec *directories, char **text)
{
	const struct profile_source *source =
		profile_source(profile, profile_func(profile, frame->func)->source);
	const char *file = profile_string(profile, source->filename);
	CLEANUP(object_unrefp) struct object *object = NULL;
	uint32_t lib = frame->lib;

	if (source->content) {
		*text = xstrdup(source->content);
		return NULL;
	}
	if ((lib == NO_INDEX || profile_lib(profile, lib)->code_id == NO_INDEX ||
	     profile_func(profile, frame->func)->flags & FUNC_IS_SCRIPT) &&
	    is_named_as_source(file))
		return read_dated(profile, file, text);
	if (lib == NO_INDEX)
		return error_new(
			"%s is not read, because its name does not end like that of a script; "
			"record with --embed-sources",
			file);
	TRY(recorded_lib_open(profile, profile_lib(profile, lib), directories, NEED_TABLES,
			      &object));
	TRY(recorded_source_check(object, directories, frame->relative_address, file));
	return read_dated(profile, file, text);
}

struct error *recorded_source_named(const struct profile *profile, const char *file,
				    const struct string_vec *directories, char **text)
{
	CLEANUP(table_deinit) struct table tried_libs = TABLE_INIT(uint32_t, uint32_t);
	struct error *error = error_new("no sample of this range is in %s", file);

	table_for_each(struct profile_frame, frame, &profile->frames) {
		uint32_t source = profile_func(profile, frame->func)->source;

		if (*text || source == NO_INDEX || !frame->line ||
		    table_find(&tried_libs, &frame->lib) ||
		    !profile_string_is(profile, profile_source(profile, source)->filename, file))
			continue;
		table_add(&tried_libs, &frame->lib, NULL);
		error_destroy(error);
		error = recorded_source_of(profile, frame, directories, text);
	}
	return error;
}

static void find_function_end(void *end_address, size_t index __attribute__((unused)),
			      const struct symbol_info *info)
{
	uint64_t *end = end_address;

	if (info->symbol && info->symbol_relative_address + info->symbol_size_bytes > *end)
		*end = info->symbol_relative_address + info->symbol_size_bytes;
}

uint64_t recorded_function_end(struct object *object, const struct string_vec *directories,
			       uint64_t relative_address)
{
	uint64_t end = 0;

	resolve(directories, object, SYMBOL_DETAIL_FUNCTIONS, relative_address, find_function_end,
		&end);
	return end;
}

struct error *recorded_code_list(struct object *object, uint64_t start, uint64_t end,
				 instruction_visitor *visit, void *context)
{
	const struct object_segment *segment = object_segment_at(object, start);

	if (!segment || !segment->is_executable)
		return error_new("%s has no code at 0x%" PRIx64, object->path, start);
	TRY(disassemble(object->elf_machine, object_bytes_at(object, start),
			MIN(end - start, CODE_LIMIT_BYTES), start, visit, context));
	if (!object_is_intact(object))
		return error_new("%s was rewritten while it was being read", object->path);
	return NULL;
}
