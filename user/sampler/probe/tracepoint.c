#include "sampler/probe/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/param.h>

#include "abi/event.h"
#include "base/text.h"

/* A mount that is attached nowhere, and goes away with its descriptor. */
static int open_tracefs(void)
{
	if (access("/sys/kernel/tracing/events", X_OK) == 0)
		return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int file_system = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (file_system < 0 || fsconfig(file_system, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(file_system, FSMOUNT_CLOEXEC, 0);
}

static unsigned long number_after(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

/* "field:DECLARATION; offset:N; size:N; signed:N;". Arrays of numbers are left out. */
static void add_field(char *line, struct tracepoint *tracepoint, struct probe *probe)
{
	struct probe_field field = { NULL, number_after(line, "offset:"),
				     number_after(line, "size:"),
				     number_after(line, "signed:") ? PROBE_FIELD_SIGNED
								   : PROBE_FIELD_UNSIGNED };
	size_t needed_bytes = field.offset + field.size_bytes;

	*strchrnul(line, ';') = '\0';
	const char *name = strrchr(line, ' ');

	if (!name || text_starts_with(++name, "common_") || text_starts_with(name, "__") ||
	    needed_bytes > TRACEPOINT_RECORD_LIMIT_BYTES)
		return;
	if (strstr(line, "__data_loc char[]")) {
		field.kind = PROBE_FIELD_TEXT_LOCATION;
		needed_bytes = TRACEPOINT_RECORD_LIMIT_BYTES;
	} else if (text_starts_with(line, "\tfield:char ") && strchr(name, '[')) {
		field.kind = PROBE_FIELD_TEXT;
	} else if (strchr(line, '[') || strstr(line, "_loc ") ||
		   field.size_bytes > sizeof(uint64_t)) {
		return;
	}
	field.name = xstrndup(name, strcspn(name, "["));
	vec_push(&probe->fields, field);
	tracepoint->record_bytes = MAX(tracepoint->record_bytes, roundup(needed_bytes, 8));
}

struct error *tracepoint_find(const char *name, struct tracepoint *tracepoint, struct probe *probe)
{
	AUTO_CLOSE int tracefs = open_tracefs();
	AUTO_FREE char *path = xasprintf("events/%s/format", name), *line = NULL;
	size_t capacity = 0;

	if (tracefs < 0)
		return error_advise(
			error_errno(errno, "cannot reach tracefs"),
			"tracepoints need a kernel with CONFIG_EVENT_TRACING, and root");
	*strchr(path, ':') = '/';
	int fd = strchr(name, '/') ? -1 : openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	CLEANUP(fclosep) FILE *format = fd < 0 ? NULL : fdopen(fd, "r");

	if (!format)
		return error_usage(
			"this kernel has no such tracepoint; `perf list tracepoint` lists "
			"those that it has");
	*tracepoint = (struct tracepoint){ 0 };
	while (getline(&line, &capacity, format) > 0) {
		if (text_starts_with(line, "ID:"))
			tracepoint->id = number_after(line, "ID:");
		else if (text_starts_with(line, "\tfield:"))
			add_field(line, tracepoint, probe);
	}
	return NULL;
}
