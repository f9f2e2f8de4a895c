/* Reading a whole file or pipe into memory. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Appends all that `fd` has left. More than `limit_bytes` is an error. The caller names the file.
 */
struct error *file_read_all(int fd, size_t limit_bytes, struct byte_vec *bytes);
