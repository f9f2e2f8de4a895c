/* Where the files of cgroups are. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
/* Beside cgroups of version 1, those of version 2 are in a folder of their own. */
#define CGROUP_HYBRID_MOUNT CGROUP_MOUNT "/unified"

/* The path of a file of a cgroup of version 2, whose name may begin with the mount point. */
static inline char *cgroup_file(const char *cgroup, const char *file)
{
	if (text_starts_with(cgroup, CGROUP_MOUNT "/"))
		return xasprintf("%s/%s", cgroup, file);
	return xasprintf("%s/%s/%s",
			 access(CGROUP_MOUNT "/cgroup.procs", F_OK) ? CGROUP_HYBRID_MOUNT
								    : CGROUP_MOUNT,
			 cgroup + strspn(cgroup, "/"), file);
}
