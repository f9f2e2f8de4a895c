#include "format/output.h"

#include <strings.h>
#include <sys/param.h>

#include "base/user.h"
#include "codec/atomic_file.h"
#include "format/firefox/firefox.h"
#include "format/folded/folded.h"
#include "format/page/flame.h"
#include "format/pprof/pprof.h"

struct format {
	const char *extension;
	struct error *(*write)(const struct profile *profile, struct sink *sink);
	enum compression compression;
};

static const struct format formats[] = {
	{ ".json", firefox_write_json, COMPRESS_NONE },
	{ ".json.gz", firefox_write_json, COMPRESS_FAST },
	{ ".jslb", firefox_write_slabs, COMPRESS_NONE },
	{ ".jslb.gz", firefox_write_slabs, COMPRESS_SMALLEST },
	{ ".pb.gz", pprof_write, COMPRESS_SMALL },
	{ ".folded", folded_write, COMPRESS_NONE },
	{ ".html", flame_write, COMPRESS_NONE },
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

	return atomic_file_init(&file, path);
}

struct error *output_write_for_browser(const struct profile *profile, const char *path,
				       size_t browser_max_bytes)
{
	const struct format *format;

	TRY(find_format(path, &format));
	AS_USER(invoking_user());
	CLEANUP(atomic_file_deinit) struct atomic_file file;

	TRY(atomic_file_init(&file, path));
	CLEANUP(sink_deinit) struct sink sink;

	sink_init_file(&sink, file.fd, format->compression);
	TRY(error_wrap(format->write(profile, &sink), "cannot write %s", path));
	TRY(atomic_file_commit(&file, sink_finish(&sink)));
	if (format->write == firefox_write_json && sink_size_bytes(&sink) > browser_max_bytes)
		warning("%s holds %zu MiB of JSON, and browsers read less than 512 MiB; "
			"use `plumbline convert %s -o profile.jslb.gz`",
			path, sink_size_bytes(&sink) >> 20, path);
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
	CLEANUP(sink_deinit) struct sink sink;

	/* This is done over and over, on a machine that has other work. */
	sink_init_memory(&sink, bytes, MIN(format->compression, COMPRESS_SMALL));
	TRY(format->write(profile, &sink));
	sink_finish(&sink);
	return NULL;
}
