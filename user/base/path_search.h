/* Finding a program as a shell would. */
#pragma once

/* `name` itself if it has a slash or is a file here; else where PATH has it, or NULL. Free it. */
char *path_search(const char *name);
