#include "process/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "process/context.h"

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
static bool parse_mapping(char *line, struct mapping *mapping, bool *is_executable)
{
	const size_t permissions_length = strlen("r-xp ");
	uint64_t major, minor;

	if (!take_number(&line, 16, '-', &mapping->start) ||
	    !take_number(&line, 16, ' ', &mapping->end) || strlen(line) < permissions_length)
		return false;
	*is_executable = line[2] == 'x';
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

uint64_t proc_parse_maps(FILE *maps, mapping_visitor *visit, void *context)
{
	AUTO_FREE char *line = NULL;
	struct mapping first = { 0 };	  /* of the latest file */
	struct mapping anonymous = { 0 }; /* the latest run of such code since then */
	size_t capacity = 0;
	uint64_t context_address = 0;

	while (getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = { 0 };
		bool is_executable;

		if (!parse_mapping(line, &mapping, &is_executable))
			continue;
		if (is_context_path(mapping.path))
			context_address = mapping.start;
		if (is_executable)
			visit(context, &mapping);
		if (is_executable && !mapping_has_file(&mapping)) {
			anonymous.start =
				mapping.start == anonymous.end ? anonymous.start : mapping.start;
			anonymous.end = mapping.end;
		}
		if (!mapping_has_file(&mapping))
			continue;
		bool is_same_file = mapping.inode == first.inode && mapping.device == first.device;

		/* If this is the first that is seen of the file, its start may have been moved. */
		if (anonymous.end &&
		    (is_same_file || mapping.file_offset || mapping.start == anonymous.end))
			visit(context,
			      &(struct mapping){ anonymous.start, anonymous.end, 0, mapping.device,
						 mapping.inode, .path = mapping.path,
						 .load_address = is_same_file ? first.start
									      : anonymous.start });
		first = is_same_file ? first : mapping;
		anonymous.end = 0;
	}
	return context_address;
}

static char *proc_path(struct task task, const char *name)
{
	return xasprintf("%s/%u/%s", task.proc, task.tid, name);
}

int proc_open(struct task task, const char *name, int flags)
{
	AUTO_FREE char *path = proc_path(task, name);

	return open(path, flags | O_CLOEXEC);
}

uint64_t proc_read_maps(struct task task, mapping_visitor *visit, void *context)
{
	AUTO_FREE char *path = proc_path(task, "maps");
	CLEANUP(fclosep) FILE *maps = fopen(path, "re");

	return maps ? proc_parse_maps(maps, visit, context) : 0;
}

size_t proc_read_arguments(struct task task, char *arguments, size_t size)
{
	AUTO_CLOSE int fd = proc_open(task, "cmdline", O_RDONLY);
	ssize_t length = fd < 0 ? 0 : read(fd, arguments, size);

	return length > 0 ? length : 0;
}

char *proc_read_variable(struct task task, const char *prefix, size_t limit_bytes)
{
	AUTO_FREE char *path = proc_path(task, "environ");
	CLEANUP(fclosep) FILE *environment = fopen(path, "re");
	AUTO_FREE char *variable = NULL;
	size_t capacity = 0;

	while (environment && getdelim(&variable, &capacity, '\0', environment) > 0)
		if (text_starts_with(variable, prefix))
			return xstrndup(variable + strlen(prefix), limit_bytes);
	return NULL;
}

char *proc_read_executable_name(struct task task)
{
	AUTO_FREE char *path = proc_path(task, "exe");
	char target[PATH_MAX] = "";

	if (readlink(path, target, sizeof(target) - 1) <= 0)
		return NULL;
	return path_without_deleted(basename(target));
}

/* The last value in a line of /proc/TID/status, for the caller to free; or NULL. */
static char *read_status(struct task task, const char *label)
{
	AUTO_FREE char *path = proc_path(task, "status");
	CLEANUP(fclosep) FILE *status = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (status && getline(&line, &capacity, status) > 0)
		if (text_starts_with(line, label))
			return xstrdup(strrchr(line, '\t') + 1);
	return NULL;
}

void proc_read_ids(struct task task, uint32_t *own_pid, uint32_t *uid)
{
	AUTO_FREE char *pid_text = read_status(task, "NStgid:\t");
	AUTO_FREE char *uid_text = read_status(task, "Uid:\t");

	if (pid_text && uid_text) {
		*own_pid = strtoul(pid_text, NULL, 10);
		*uid = strtoul(uid_text, NULL, 10);
	}
}

bool proc_runs_alone(struct task task)
{
	AUTO_FREE char *state = read_status(task, "State:\t");
	AUTO_FREE char *threads = read_status(task, "Threads:\t");

	return !state || !threads || (strchr("RZ", *state) && strcmp(threads, "1\n") == 0);
}

static bool file_lacks(struct task task, const char *name, const char *text)
{
	enum {
		LIMIT_BYTES = 2 << 20
	};
	AUTO_CLOSE int fd = proc_open(task, name, O_RDONLY);
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };
	CLEANUP(error_destroyp) struct error *error = file_read_all(fd, LIMIT_BYTES, &bytes);

	return !error && (!bytes.count || !memmem(bytes.items, bytes.count, text, strlen(text)));
}

bool proc_was_started_without(struct task task, const char *text)
{
	char first;

	/* A process that has exited shows no arguments. */
	return file_lacks(task, "cmdline", text) && file_lacks(task, "environ", text) &&
	       proc_read_arguments(task, &first, 1);
}

int64_t proc_clock_offset_ns(struct task task)
{
	AUTO_FREE char *path = proc_path(task, "timens_offsets");
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char line[128], *rest;

	if (!file || !fgets(line, sizeof(line), file) || !text_starts_with(line, "monotonic"))
		return 0;
	int64_t seconds = strtoll(line + strlen("monotonic"), &rest, 10);

	return seconds * NS_PER_SECOND + strtoll(rest, NULL, 10);
}

bool proc_has_task(struct task task)
{
	AUTO_FREE char *path = proc_path(task, "");

	return access(path, F_OK) == 0;
}
