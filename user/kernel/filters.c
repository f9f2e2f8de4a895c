#include "kernel/filters.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "kernel/glob.h"

enum {
	KERNEL_MINOR_BITS = 20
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

static bool find_cgroup(const char *prefix, const char *name, struct cgroup_key *key)
{
	AUTO_FREE char *path = xasprintf("%s%s", prefix, name);
	struct statfs file_system;
	struct stat status;

	if (statfs(path, &file_system) || stat(path, &status) || !S_ISDIR(status.st_mode))
		return false;
	key->inode = status.st_ino;
	key->device = (uint64_t)major(status.st_dev) << KERNEL_MINOR_BITS | minor(status.st_dev);
	return file_system.f_type == CGROUP2_SUPER_MAGIC ||
	       file_system.f_type == CGROUP_SUPER_MAGIC;
}

/* People give the directory, or the path that /proc/PID/cgroup and systemctl show. */
static struct error *add_cgroup(struct filters *filters, const char *name, enum verdict verdict)
{
	static const char *const prefixes[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };
	struct cgroup_filter filter = { .verdict = verdict };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (find_cgroup(prefixes[i], name, &filter.key)) {
			vec_push(&filters->cgroups, filter);
			return NULL;
		}
	}
	if (verdict == VERDICT_EXCLUDE) {
		warning("there is no cgroup '%s' to exclude", name);
		return NULL;
	}
	return error_usage("there is no cgroup '%s'; give a directory under /sys/fs/cgroup, or a "
			   "path as /proc/PID/cgroup shows it",
			   name);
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
		TRY(glob_compile(*pattern, verdict, vec_extend(&filters->globs, 1)));
	return NULL;
}

void filters_deinit(struct filters *filters)
{
	vec_free(&filters->pids);
	vec_free(&filters->cgroups);
	vec_free(&filters->globs);
}
