#include "process/description.h"

#include "abi/event.h"
#include "base/text.h"
#include "base/vec.h"

/* An interpreter's script is its first argument, or follows one option. */
enum {
	NAMING_ARGUMENT_LIMIT = 3
};

/* The next argument, which may lack its NUL if the text was cut. */
static char *take_argument(struct reader *reader)
{
	size_t left = reader_left(reader);
	char *argument = xstrndup((const char *)reader->bytes.data + reader->offset, left);

	reader_take(reader, strlen(argument) + 1);
	return argument;
}

static void append_quoted(struct byte_vec *line, const char *argument)
{
	if (*argument && !strpbrk(argument, " \t\n'\"\\$`;&|<>()*?")) {
		vec_append(line, argument, strlen(argument));
		return;
	}
	vec_push(line, '\'');
	for (; *argument; argument++) {
		if (*argument == '\'')
			vec_append(line, "'\\'", 3);
		vec_push(line, *argument);
	}
	vec_push(line, '\'');
}

char *describe_arguments(struct bytes arguments)
{
	struct byte_vec line = { 0 };

	/* A process that sets its title pads it with NULs. */
	while (arguments.size && !arguments.data[arguments.size - 1])
		arguments.size--;
	for (struct reader reader = reader_at(arguments, 0); reader_left(&reader);) {
		AUTO_FREE char *argument = take_argument(&reader);

		if (line.count)
			vec_push(&line, ' ');
		append_quoted(&line, argument);
	}
	vec_push(&line, '\0');
	return (char *)line.items;
}

static bool is_cut_to(const char *name, const char *task_name)
{
	return strncmp(name, task_name, TASK_NAME_BYTES - 1) == 0;
}

char *describe_invocation(const char *task_name, struct bytes arguments, const char *executable)
{
	struct reader reader = reader_at(arguments, 0);

	if (executable && is_cut_to(executable, task_name))
		return xstrdup(executable);
	for (int i = 0; i < NAMING_ARGUMENT_LIMIT && reader_left(&reader); i++) {
		AUTO_FREE char *argument = take_argument(&reader);

		if (is_cut_to(basename(argument), task_name))
			return xstrdup(basename(argument));
		/* A server that sets its title, as Redis does, leaves one argument of many words.
		 */
		argument[strcspn(argument, " ")] = '\0';
		if (is_cut_to(basename(argument), task_name))
			return xstrdup(basename(argument));
	}
	return xstrdup(executable ?: task_name);
}

char *describe_cgroup(struct bytes names)
{
	char *path = xstrdup("");

	for (size_t at = 0; at + CGROUP_NAME_BYTES <= names.size && names.data[at];
	     at += CGROUP_NAME_BYTES) {
		AUTO_FREE char *below = path;

		path = xasprintf("/%.*s%s", CGROUP_NAME_BYTES, (const char *)names.data + at,
				 below);
	}
	if (*path)
		return path;
	free(path);
	return xstrdup("/");
}

/* Docker, containerd, CRI-O and Podman all put the id in a cgroup's name; the innermost counts. */
char *describe_container(const char *cgroup)
{
	const char *id = NULL;

	for (const char *at = cgroup; *at;) {
		size_t length = strspn(at, "0123456789abcdef");

		if (length == CONTAINER_ID_LENGTH)
			id = at;
		at += length ?: 1;
	}
	return id ? xstrndup(id, CONTAINER_ID_LENGTH) : NULL;
}
