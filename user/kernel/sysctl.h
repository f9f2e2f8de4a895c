/* Reading a kernel setting. */
#pragma once

#include "base/memory.h"

/* The number in /proc/sys/NAME, or `otherwise` if there is no such setting. */
static inline long sysctl_number(const char *name, long otherwise)
{
	AUTO_FREE char *path = xasprintf("/proc/sys/%s", name);
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char line[32];

	return file && fgets(line, sizeof(line), file) ? strtol(line, NULL, 10) : otherwise;
}
