/* Directories: making one, and closing a listing at the end of a scope. */
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "base/error.h"

DEFINE_CLEANUP(DIR *, closedir)

/* As `mkdir -p -m MODE` does. */
struct error *directory_make(const char *path, mode_t mode);
