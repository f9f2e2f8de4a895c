#include "kernel/filters.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/cgroup.h"
#include "base/text.h"
#include "kernel/glob.h"

enum {
	KERNEL_MINOR_BITS = 20,
	ROOT_CGROUP_INODE = 1,
};

static struct error *add_pid(struct filters *filters, uint32_t id, enum verdict verdict)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/status", id);
	CLEANUP(fclosep) FILE *status = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	/* A thread's id stands for its process. */
	while (status && getline(&line, &capacity, status) > 0) {
		if (text_starts_with(line, "Tgid:")) {
			uint32_t pid = strtoul(line + strlen("Tgid:"), NULL, 10);

			vec_push(&filters->pids, (struct pid_filter){ pid, verdict });
			return NULL;
		}
	}
	if (verdict == VERDICT_EXCLUDE)
		return NULL;
	return error_usage("there is no process %u in this PID namespace; `ps ax` lists those that "
			   "can be recorded",
			   id);
}

static bool find_cgroup(const char *path, struct cgroup_key *key)
{
	struct statfs file_system;
	struct stat status;

	if (statfs(path, &file_system) || stat(path, &status) || !S_ISDIR(status.st_mode))
		return false;
	key->inode = status.st_ino;
	key->device = (uint64_t)major(status.st_dev) << KERNEL_MINOR_BITS | minor(status.st_dev);
	return file_system.f_type == CGROUP2_SUPER_MAGIC ||
	       file_system.f_type == CGROUP_SUPER_MAGIC;
}

/* What follows the outermost cgroup on a path, which lasts while others come and go; or NULL. */
static const char *find_mount(const char *path, struct cgroup_key *key)
{
	for (const char *end = path + strspn(path, "/"); *end; end += strspn(end, "/")) {
		end += strcspn(end, "/");
		AUTO_FREE char *outer = xstrndup(path, end - path);

		if (find_cgroup(outer, key))
			return end;
	}
	return NULL;
}

/* A backslash is no escape here, as systemd's names have them. */
static struct error *add_pattern(struct filters *filters, struct cgroup_key start, const char *path,
				 bool is_literal, enum verdict verdict)
{
	struct cgroup_pattern *pattern = vec_extend(&filters->cgroups, 1);
	CLEANUP(vec_free) VEC(char) text = { 0 };

	while (*(path += strspn(path, "/"))) {
		vec_push(&text, '/');
		for (; *path && *path != '/'; path++) {
			if (strchr(is_literal ? "\\*?[" : "\\", *path))
				vec_push(&text, '\\');
			vec_push(&text, *path);
		}
	}
	vec_push(&text, '\0');
	pattern->start = start;
	return glob_compile(text.items, verdict, pattern->parts, CGROUP_PATTERN_PARTS);
}

/* People give the directory, or the path that /proc/PID/cgroup and systemctl show. */
static struct error *add_cgroup(struct filters *filters, const char *name, enum verdict verdict)
{
	static const char *const prefixes[] = { "", CGROUP_MOUNT "/", CGROUP_HYBRID_MOUNT "/" };
	struct cgroup_key key;
	const char *rest;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		AUTO_FREE char *path = xasprintf("%s%s", prefixes[i], name);
		AUTO_FREE char *real = find_cgroup(path, &key) ? realpath(path, NULL) : NULL;

		if (real && (rest = find_mount(real, &key)))
			return add_pattern(filters, key, rest, true, verdict);
	}
	if (!strpbrk(name, "*?["))
		warning("there is no cgroup '%s' yet; it will be %s if it appears", name,
			verdict == VERDICT_EXCLUDE ? "left out" : "recorded");
	if ((rest = find_mount(name, &key)))
		return add_pattern(filters, key, rest, false, verdict);
	name += text_starts_with(name, CGROUP_MOUNT "/") ? strlen(CGROUP_MOUNT) : 0;
	/* In a namespace of cgroups, the mounted root is not the true one. Either may be meant. */
	if ((find_cgroup(CGROUP_MOUNT, &key) || find_cgroup(CGROUP_HYBRID_MOUNT, &key)) &&
	    key.inode != ROOT_CGROUP_INODE)
		TRY(add_pattern(filters, key, name, false, verdict));
	return add_pattern(filters, (struct cgroup_key){ 0 }, name, false, verdict);
}

struct error *filters_add(struct filters *filters, const struct target_choice *choice,
			  enum verdict verdict)
{
	vec_for_each(pid, &choice->pids)
		TRY(add_pid(filters, *pid, verdict));
	vec_for_each(name, &choice->cgroups)
		TRY(add_cgroup(filters, *name, verdict));
	if (filters->globs.count + choice->names.count > GLOB_LIMIT)
		return error_usage("there are more than %d name patterns; combine some with *",
				   GLOB_LIMIT);
	vec_for_each(pattern, &choice->names)
		TRY(glob_compile(*pattern, verdict, vec_extend(&filters->globs, 1), 1));
	return NULL;
}

void filters_deinit(struct filters *filters)
{
	vec_free(&filters->pids);
	vec_free(&filters->cgroups);
	vec_free(&filters->globs);
}
