/* How a process is named and described to the reader. Results are for the caller to free. */
#pragma once

#include "base/reader.h"

enum {
	CONTAINER_ID_LENGTH = 64
};

/* NUL-separated arguments as one line, quoted as a shell would need them. */
char *describe_arguments(struct bytes arguments);

/*
 * The name by which a process was invoked, given what is left of it: the task name, which is that
 * name cut short unless the process has changed it; its arguments; and its executable's name or
 * NULL.
 */
char *describe_invocation(const char *task_name, struct bytes arguments, const char *executable);

/* The path of a cgroup from the text of an EVENT_CGROUP. */
char *describe_cgroup(struct bytes names);
/* The id of the container that a cgroup belongs to, or NULL. */
char *describe_container(const char *cgroup);
