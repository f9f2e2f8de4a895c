/* Reading a password, token or key from the file that a setting names. The caller frees it. */
#pragma once

#include "base/error.h"

/* The file's text, without a byte order mark or blanks at either end. The caller names the file. */
struct error *secret_read(const char *path, char **text);
/* The same, of a file that must hold one line. */
struct error *secret_read_line(const char *path, char **line);
