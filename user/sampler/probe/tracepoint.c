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

static bool is_listed(const char *word, const char *list)
{
	AUTO_FREE char *between_commas = xasprintf(",%s,", word);

	return strstr(list, between_commas);
}

/* The kernel gives each argument of a system call as an unsigned long, whatever its type. */
static void correct_argument(const char *type, struct probe_field *field,
			     struct tracepoint *tracepoint)
{
	unsigned int argument = (field->offset - FIRST_ARGUMENT_OFFSET) / sizeof(uint64_t);

	type += text_starts_with(type, "const ") && !strchr(type, '*') ? strlen("const ") : 0;
	if (is_listed(type, ",int,__s32,pid_t,clockid_t,key_t,key_serial_t,mqd_t,timer_t,rwf_t,")) {
		field->kind = PROBE_FIELD_SIGNED;
		field->size_bytes = sizeof(int32_t);
	} else if (is_listed(type, ",long,off_t,loff_t,")) {
		field->kind = PROBE_FIELD_SIGNED;
	} else if (is_listed(type, ",unsigned int,unsigned,u32,__u32,uid_t,gid_t,")) {
		field->size_bytes = sizeof(uint32_t);
	} else if (argument < PROBE_ARGUMENT_LIMIT && text_ends_with(type, "char *") &&
		   (text_starts_with(type, "const ")
			    ? strstr(field->name, "name") || strstr(field->name, "path") ||
				      is_listed(field->name,
						",specialfile,special,new_root,put_old,")
			    : is_listed(field->name, ",dev_name,dir_name,"))) {
		field->kind = PROBE_FIELD_PATH;
		tracepoint->paths |= 1U << argument;
	}
}

/* "field:DECLARATION; offset:N; size:N; signed:N;". Arrays of numbers are left out. */
static void add_field(char *line, bool is_system_call, struct tracepoint *tracepoint,
		      struct probe *probe)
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
	if (is_system_call) {
		const char *start = line + strlen("\tfield:");
		AUTO_FREE char *type = xstrndup(start, name - 1 - start);

		correct_argument(type, &field, tracepoint);
	}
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
			add_field(line, text_starts_with(name, "syscalls:sys_enter_"), tracepoint,
				  probe);
	}
	return NULL;
}
