#include "format/format.h"

#include <errno.h>
#include <strings.h>
#include <sys/param.h>

#include "base/user.h"
#include "codec/atomic_file.h"
#include "format/firefox/firefox.h"
#include "format/folded/folded.h"
#include "format/otlp/otlp.h"
#include "format/page/page.h"
#include "format/pprof/pprof.h"

#define UTF8_MARK "\xef\xbb\xbf"

struct format {
	const char *extension;
	enum compression compression;
	struct error *(*write)(const struct profile *profile, struct sink *sink);
	/* NULL if it cannot be read, or an earlier row reads it. They see the content unpacked. */
	bool (*sniff)(struct bytes start);
	struct error *(*read)(struct source *source, struct profile *empty);
};

static const struct format formats[] = {
	{ ".json", COMPRESS_NONE, firefox_write_json, firefox_sniff_json, firefox_read_json },
	{ ".json.gz", COMPRESS_FAST, firefox_write_json },
	{ ".jslb", COMPRESS_NONE, firefox_write_slabs, slabs_recognise, firefox_read_slabs },
	{ ".jslb.gz", COMPRESS_SMALLER, firefox_write_slabs },
	{ ".otlp", COMPRESS_NONE, otlp_write, otlp_sniff, otlp_read },
	{ ".otlp.gz", COMPRESS_SMALL, otlp_write },
	{ ".pb.gz", COMPRESS_SMALL, pprof_write, pprof_sniff, pprof_read },
	{ ".folded", COMPRESS_NONE, folded_write, folded_sniff, folded_read },
	{ ".html", COMPRESS_NONE, page_write },
};

static struct error *find_format(const char *path, const struct format **found)
{
	AUTO_FREE char *known = xstrdup("");
	size_t length = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t tail = strlen(formats[i].extension);
		AUTO_FREE char *earlier = known;

		known = xasprintf("%s %s", earlier, formats[i].extension);
		*found = &formats[i];
		if (length >= tail && strcasecmp(path + length - tail, formats[i].extension) == 0)
			return NULL;
	}
	return error_usage("cannot tell the format of '%s'; end its name in one of%s", path, known);
}

struct error *output_check_format(const char *path)
{
	const struct format *format;

	return find_format(path, &format);
}

struct error *output_check(const char *path)
{
	TRY(output_check_format(path));
	AS_USER(invoking_user());
	CLEANUP(atomic_file_deinit) struct atomic_file file;

	return atomic_file_init(&file, path, COMPRESS_NONE);
}

struct error *output_write_for_browser(const struct profile *profile, const char *path,
				       size_t browser_max_bytes)
{
	const struct format *format;

	TRY(find_format(path, &format));
	AS_USER(invoking_user());
	CLEANUP(atomic_file_deinit) struct atomic_file file;

	TRY(atomic_file_init(&file, path, format->compression));
	TRY(error_wrap(format->write(profile, &file.sink), "cannot write %s", path));
	TRY(atomic_file_commit(&file));
	if (format->write == firefox_write_json && sink_size_bytes(&file.sink) > browser_max_bytes)
		warning("%s holds %zu MiB of JSON, and browsers read less than 512 MiB; "
			"use `plumbline convert %s -o profile.jslb.gz`",
			path, sink_size_bytes(&file.sink) >> 20, path);
	return NULL;
}

struct error *output_write(const struct profile *profile, const char *path)
{
	return output_write_for_browser(profile, path, BROWSER_MAX_JSON_BYTES);
}

struct error *output_encode(const struct profile *profile, const char *name, struct byte_vec *bytes)
{
	const struct format *format;

	TRY(find_format(name, &format));
	/* This is done over and over, on a machine that has other work. */
	CLEANUP(sink_close)
	struct sink sink = sink_to_memory(bytes, MIN(format->compression, COMPRESS_SMALL));

	return format->write(profile, &sink);
}

static bool starts_with(struct bytes bytes, const char *prefix)
{
	return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static struct error *read_content(struct source *source, struct profile *profile)
{
	struct bytes *start = &source->unread;

	if (starts_with(*start, UTF8_MARK))
		*start = bytes_slice(*start, strlen(UTF8_MARK), start->size - strlen(UTF8_MARK));
	if (!start->size)
		return error_new("it is empty");
	if (starts_with(*start, "\xff\xfe") || starts_with(*start, "\xfe\xff"))
		return error_new("it is UTF-16 text; save it as UTF-8");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].sniff && formats[i].sniff(*start))
			return formats[i].read(source, profile);
	return error_new("it is not a profile in .json, .jslb, pprof or OTLP format, nor folded "
			 "stacks; a page in .html cannot be read back");
}

/* Takes the stream, or NULL with errno set. */
static struct error *read_stream(FILE *opened, const char *name, struct profile **result)
{
	if (!opened)
		return error_errno(errno, "cannot read %s", name);
	CLEANUP(fclosep) FILE *stream = opened;
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	CLEANUP(source_deinit) struct source source;

	TRY(error_wrap(source_init(&source, stream) ?: read_content(&source, profile),
		       "cannot read %s", name));
	*result = TAKE(profile);
	return NULL;
}

struct error *profile_read(const char *path, struct profile **profile)
{
	return read_stream(fopen(path, "re"), path, profile);
}

struct error *profile_read_bytes(struct bytes bytes, struct profile **profile)
{
	return read_stream(fmemopen((void *)bytes.data, bytes.size, "r"), "a profile from memory",
			   profile);
}
