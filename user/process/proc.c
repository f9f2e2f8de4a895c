#include "process/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/sysmacros.h>

/* Reads a number that `separator` follows, and steps past both. */
static bool take_number(char **text, int base, char separator, uint64_t *number)
{
	char *start = *text;

	*number = strtoull(start, text, base);
	if (*text == start || **text != separator)
		return false;
	++*text;
	return true;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_executable_mapping(char *line, struct mapping *mapping)
{
	const size_t permissions_length = strlen("r-xp ");
	uint64_t major, minor;

	if (!take_number(&line, 16, '-', &mapping->start) ||
	    !take_number(&line, 16, ' ', &mapping->end) || strlen(line) < permissions_length ||
	    line[2] != 'x')
		return false;
	line += permissions_length;
	if (!take_number(&line, 16, ' ', &mapping->file_offset) ||
	    !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor) ||
	    !take_number(&line, 10, ' ', &mapping->inode))
		return false;
	line += strspn(line, " ");
	*strchrnul(line, '\n') = '\0';
	mapping->device = makedev(major, minor);
	mapping->path = line;
	return mapping->start < mapping->end;
}

void proc_parse_maps(FILE *maps, mapping_visitor *visit, void *context)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = { 0 };

		if (parse_executable_mapping(line, &mapping))
			visit(context, &mapping);
	}
}

static char *proc_path(uint32_t tid, const char *name)
{
	return xasprintf("/proc/%u/%s", tid, name);
}

void proc_read_maps(uint32_t tid, mapping_visitor *visit, void *context)
{
	AUTO_FREE char *path = proc_path(tid, "maps");
	CLEANUP(fclosep) FILE *maps = fopen(path, "re");

	if (maps)
		proc_parse_maps(maps, visit, context);
}

size_t proc_read_arguments(uint32_t tid, char *arguments, size_t size)
{
	AUTO_FREE char *path = proc_path(tid, "cmdline");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, arguments, size);

	return length > 0 ? length : 0;
}

char *proc_read_executable_name(uint32_t tid)
{
	AUTO_FREE char *path = proc_path(tid, "exe");
	char target[PATH_MAX] = "";

	if (readlink(path, target, sizeof(target) - 1) <= 0)
		return NULL;
	return path_without_deleted(basename(target));
}

bool proc_has_task(uint32_t tid)
{
	AUTO_FREE char *path = proc_path(tid, "");

	return access(path, F_OK) == 0;
}
