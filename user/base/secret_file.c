#include "base/secret_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/regular_file.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\ufeff"
#define BLANKS " \t\r\n"

enum {
	LIMIT_BYTES = 256 << 10
};

struct error *secret_read(const char *path, char **text)
{
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, path);

	if (fd < 0)
		return error_new("%s",
				 errno == EINVAL ? "it is not a regular file" : strerror(errno));
	TRY(file_read_all(fd, LIMIT_BYTES, &bytes));
	while (bytes.count && strchr(BLANKS, *vec_last(&bytes)))
		bytes.count--;
	if (!text_is_utf8((char *)bytes.items, bytes.count))
		return error_new("it is not UTF-8 text");
	vec_push(&bytes, '\0');
	const char *start = (char *)bytes.items;

	start += text_starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	start += strspn(start, BLANKS);
	if (!*start)
		return error_new("it is empty");
	*text = xstrdup(start);
	return NULL;
}

struct error *secret_read_line(const char *path, char **line)
{
	AUTO_FREE char *text = NULL;

	TRY(secret_read(path, &text));
	if (strpbrk(text, "\r\n"))
		return error_new("it must hold one line");
	*line = TAKE(text);
	return NULL;
}
