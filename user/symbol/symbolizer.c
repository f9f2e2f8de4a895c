#include "symbol/symbolizer.h"

#include <fcntl.h>

#include "base/regular_file.h"
#include "base/table.h"
#include "base/user.h"
#include "object/debug_file.h"
#include "object/section_data.h"
#include "symbol/answer.h"
#include "symbol/download.h"
#include "symbol/kernel.h"
#include "symbol/naming.h"

enum {
	REMEMBERED_WARNING_LIMIT = 4096
};

struct symbolizer {
	struct symbolizer_options options;
	struct downloader downloader;
	struct table warnings; /* hashes of those given, since a daemon meets a file many times */
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->options = *options;
	symbolizer->downloader.options = &symbolizer->options;
	symbolizer->warnings = TABLE_INIT(uint64_t, uint64_t);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	downloader_deinit(&symbolizer->downloader);
	table_deinit(&symbolizer->warnings);
	free(symbolizer);
}

static void warn_once(struct symbolizer *symbolizer, struct error *error)
{
	uint64_t hash;
	bool is_new;

	if (!error)
		return;
	if (symbolizer->warnings.count == REMEMBERED_WARNING_LIMIT)
		table_deinit(&symbolizer->warnings);
	hash = hash_bytes(error->message, strlen(error->message));
	table_intern(&symbolizer->warnings, &hash, &is_new);
	if (is_new)
		error_warn(error);
	else
		error_destroy(error);
}

/* Follows a search that ended with `refusal`. Returns that if the file is still missing. */
static struct error *download_if_missing(struct symbolizer *symbolizer, struct error *refusal,
					 const struct build_id *id, struct object **file)
{
	if (*file)
		return NULL;
	warn_once(symbolizer, downloader_fetch(&symbolizer->downloader, id, file));
	if (!*file)
		return refusal;
	error_destroy(refusal);
	return NULL;
}

static struct error *find_files(struct symbolizer *symbolizer, struct naming_files *files)
{
	const struct string_vec *directories = symbolizer->options.directories;
	const struct object *object = files->object, *debug;
	bool wants_lines = symbolizer->options.detail == SYMBOL_DETAIL_LINES;
	struct error *refusal;
	struct build_id id;

	if (!section_data_exists(object, ".symtab") ||
	    (wants_lines && !section_data_exists(object, ".debug_info"))) {
		refusal = debug_file_find(object, directories, &files->debug_file);
		TRY(download_if_missing(symbolizer, refusal, &object->build_id,
					&files->debug_file));
	}
	debug = files->debug_file ?: object;
	id = debug_file_supplement_id(debug);
	/* Stripping leaves the link to the supplement behind. */
	if (!wants_lines || !id.size || !section_data_exists(debug, ".debug_info"))
		return NULL;
	refusal = debug_file_find_supplement(object, debug, directories, &files->supplement);
	return download_if_missing(symbolizer, refusal, &id, &files->supplement);
}

static void release(struct object *file)
{
	if (file)
		object_release_pages(file);
	object_unref(file);
}

static void visit_unnamed(const uint64_t *addresses, size_t count, symbol_visitor *visit,
			  void *context)
{
	for (size_t i = 0; i < count; i++) {
		struct answer answer;

		answer_init(&answer, addresses[i]);
		visit(context, i, &answer.info);
	}
}

char *symbolizer_resolve(struct symbolizer *symbolizer, struct object *object,
			 const uint64_t *addresses, size_t count, symbol_visitor *visit,
			 void *context)
{
	struct naming_files files = { object };
	struct error *error = NULL;
	char *debug_path;

	if (!count || symbolizer->options.detail == SYMBOL_DETAIL_ADDRESSES) {
		visit_unnamed(addresses, count, visit, context);
		return NULL;
	}
	if (object_is_intact(object)) {
		error_keep_first(&error, find_files(symbolizer, &files));
		error_keep_first(&error, name_addresses(&symbolizer->options, &files, addresses,
							count, visit, context));
	} else {
		error = error_new("it was overwritten after it was loaded");
		visit_unnamed(addresses, count, visit, context);
	}
	warn_once(symbolizer, error_wrap(error, "%s lacks names or lines", object->path));
	debug_path = files.debug_file ? xstrdup(files.debug_file->path) : NULL;
	release(files.supplement);
	release(files.debug_file);
	object_release_pages(object);
	return debug_path;
}

static struct object *open_as_user(const char *path)
{
	AS_USER(invoking_user());
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, path);
	struct object *object = NULL;

	if (fd >= 0)
		error_destroy(object_open(fd, path, &object));
	return object;
}

struct object *symbolizer_find_build(struct symbolizer *symbolizer, const char *path,
				     const char *code_id)
{
	struct object wanted = { .path = (char *)path }, *file;
	struct build_id *id = &wanted.build_id;

	for (; strspn(code_id, "0123456789abcdefABCDEF") >= 2 && id->size < BUILD_ID_LIMIT_BYTES;
	     code_id += 2)
		id->bytes[id->size++] = strtoul((char[]){ code_id[0], code_id[1], 0 }, NULL, 16);
	if (!id->size || *code_id || *path == '[')
		return NULL;
	file = open_as_user(path);
	if (file && build_id_equal(&file->build_id, id))
		return file;
	object_unref(file);
	struct error *refusal = debug_file_find(&wanted, symbolizer->options.directories, &file);

	warn_once(symbolizer, error_wrap(download_if_missing(symbolizer, refusal, id, &file),
					 "%s lacks names or lines", path));
	return file;
}

void symbolizer_resolve_kernel(struct symbolizer *symbolizer, const uint64_t *addresses,
			       size_t count, kernel_symbol_visitor *visit, void *context)
{
	if (count)
		warn_once(symbolizer, kernel_resolve(symbolizer->options.detail, addresses, count,
						     visit, context));
}
