/*
 * Errors and warnings.
 *
 * A function that can fail returns `struct error *`: NULL for success, else an error that the
 * caller owns. A message says what failed, on what, why, and what to do next.
 */
#pragma once

#include "base/memory.h"

enum exit_status {
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
};

struct error {
	char *message;
	int errno_value; /* 0 unless made by error_errno() */
	enum exit_status status;
};

#define MAKES_ERROR __attribute__((returns_nonnull, warn_unused_result))

struct error *error_new(const char *format, ...) PRINTF_LIKE(1) MAKES_ERROR;
/* A mistake in the command line or in a configuration file. */
struct error *error_usage(const char *format, ...) PRINTF_LIKE(1) MAKES_ERROR;
/* "MESSAGE: strerror(errno_value)", with the remedy if descriptors ran out. */
struct error *error_errno(int errno_value, const char *format, ...) PRINTF_LIKE(2) MAKES_ERROR;
/* Puts "CONTEXT: " before the message. NULL stays NULL. */
struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts "; REMEDY" after the message. NULL stays NULL. */
struct error *error_advise(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* For work that goes on after a failure: stores `error` unless `*first` is set already. */
void error_keep_first(struct error **first, struct error *error);
void error_destroy(struct error *error);
DEFINE_CLEANUP(struct error *, error_destroy)

/* Prints the error to stderr, destroys it, and returns the exit status that it stands for. */
int error_report(struct error *error);
/* Prints the error, if any, as a warning, and destroys it. */
void error_warn(struct error *error);
/* Prints one line to stderr. Control characters in it are shown, not obeyed. */
void warning(const char *format, ...) PRINTF_LIKE(1);

#ifdef __clang_analyzer__
/* The analyzer ignores returns_nonnull, and would follow each new error as if it were success. */
static inline struct error *error_is_made(struct error *error)
{
	if (!error)
		__builtin_unreachable();
	return error;
}
#define error_new(...) error_is_made(error_new(__VA_ARGS__))
#define error_usage(...) error_is_made(error_usage(__VA_ARGS__))
#define error_errno(...) error_is_made(error_errno(__VA_ARGS__))
#endif

#define TRY(call)                               \
	do {                                    \
		struct error *failed_ = (call); \
		if (failed_)                    \
			return failed_;         \
	} while (0)
