#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

/* The formatted text of the enclosing variadic function. */
#define FORMATTED(format)                                     \
	({                                                    \
		va_list arguments_;                           \
		va_start(arguments_, format);                 \
		char *text_ = xvasprintf(format, arguments_); \
		va_end(arguments_);                           \
		text_;                                        \
	})

static struct error *create(char *message, int errno_value, enum exit_status status)
{
	struct error *error = xcalloc(1, sizeof(*error));

	*error = (struct error){ message, errno_value, status };
	return error;
}

static struct error *reword(struct error *error, char *message)
{
	free(error->message);
	error->message = message;
	return error;
}

struct error *(error_new)(const char *format, ...)
{
	return create(FORMATTED(format), 0, STATUS_FAILURE);
}

struct error *(error_usage)(const char *format, ...)
{
	return create(FORMATTED(format), 0, STATUS_USAGE);
}

struct error *(error_errno)(int errno_value, const char *format, ...)
{
	AUTO_FREE char *what = FORMATTED(format);
	const char *remedy = errno_value == EMFILE ? "; raise the limit with `ulimit -n`" : "";

	return create(xasprintf("%s: %s%s", what, strerror(errno_value), remedy), errno_value,
		      STATUS_FAILURE);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_FREE char *context = FORMATTED(format);

	return reword(error, xasprintf("%s: %s", context, error->message));
}

struct error *error_advise(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_FREE char *remedy = FORMATTED(format);

	return reword(error, xasprintf("%s; %s", error->message, remedy));
}

void error_keep_first(struct error **first, struct error *error)
{
	if (*first)
		error_destroy(error);
	else
		*first = error;
}

void error_destroy(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

static void print_line(const char *prefix, const char *message)
{
	AUTO_FREE char *printable = text_printable(message);

	fprintf(stderr, "plumbline: %s%s\n", prefix, printable);
}

int error_report(struct error *error)
{
	int status = error->status;

	print_line("", error->message);
	error_destroy(error);
	return status;
}

void error_warn(struct error *error)
{
	if (error)
		print_line("warning: ", error->message);
	error_destroy(error);
}

void warning(const char *format, ...)
{
	AUTO_FREE char *message = FORMATTED(format);

	print_line("warning: ", message);
}
