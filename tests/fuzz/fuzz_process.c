/* What a process says of itself: its maps, its arguments, its name and its cgroup. */
#include "fuzz.h"

#include "abi/event.h"
#include "base/text.h"
#include "process/description.h"
#include "process/proc.h"

static void check_mapping(void *context __attribute__((unused)), const struct mapping *mapping)
{
	AUTO_FREE char *path = path_without_deleted(mapping->path);

	if (mapping->start >= mapping->end || strchr(path, '\n') ||
	    !text_starts_with(mapping->path, path))
		abort();
}

static void check_printable(const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	if (!text_is_utf8(printable, strlen(printable)) || strpbrk(printable, "\a\b\r\n\033\177"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	const struct bytes bytes = { data, size };
	CLEANUP(fclosep) FILE *maps = fmemopen((void *)data, size, "r");
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_FREE char *task_name = xstrndup(basename(text), TASK_NAME_BYTES - 1);
	AUTO_FREE char *line = describe_arguments(bytes);
	AUTO_FREE char *name = describe_invocation(task_name, bytes, size % 2 ? text : NULL);
	AUTO_FREE char *cgroup = describe_cgroup(bytes);
	AUTO_FREE char *container = describe_container(cgroup);

	proc_parse_maps(maps, check_mapping, NULL);
	check_printable(line);
	check_printable(name);
	if (cgroup[0] != '/' || (container && !strstr(cgroup, container)))
		abort();
	return 0;
}
