#include "resolve/embed.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/foreign_file.h"
#include "base/text.h"
#include "base/user.h"

enum {
	FILE_LIMIT_BYTES = 8 << 20,
	TOTAL_LIMIT_BYTES = 128 << 20
};

static char *read_source(const char *path)
{
	AUTO_CLOSE int fd = foreign_file_open(AT_FDCWD, path);
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };

	if (fd < 0)
		return NULL;
	struct error *error = file_read_all(fd, FILE_LIMIT_BYTES, &bytes);

	if (error) {
		error_warn(error_wrap(error, "%s is not embedded", path));
		return NULL;
	}
	if (!bytes.count || memchr(bytes.items, 0, bytes.count))
		return NULL;
	return text_repaired((const char *)bytes.items, bytes.count);
}

void embed_sources(struct profile *profile)
{
	AS_USER(invoking_user());
	size_t total_bytes = 0;

	table_for_each(struct profile_source, source, &profile->sources) {
		const char *path = profile_string(profile, source->filename);

		if (total_bytes > TOTAL_LIMIT_BYTES) {
			warning("only the first %d MiB of sources are embedded",
				TOTAL_LIMIT_BYTES >> 20);
			return;
		}
		/* A relative path is relative to where the program was built, not to where we are.
		 */
		if (source->content || path[0] != '/')
			continue;
		source->content = read_source(path);
		total_bytes += source->content ? strlen(source->content) : 0;
	}
}
