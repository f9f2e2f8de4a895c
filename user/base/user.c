#include "base/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/capabilities.h"

enum {
	GROUP_LIMIT = 1024,
	PASSWD_TEXT_BYTES = 4096
};

static bool id_from_environment(const char *name, unsigned int *id)
{
	const char *text = getenv(name);
	char *end;

	if (!text || !*text)
		return false;
	*id = strtoul(text, &end, 10);
	return !*end;
}

struct user invoking_user(void)
{
	struct user user;

	if (geteuid() == 0 && id_from_environment("SUDO_UID", &user.uid) &&
	    id_from_environment("SUDO_GID", &user.gid))
		return user;
	return (struct user){ getuid(), getgid() };
}

/* glibc's setgroups() would change every thread. */
static void set_thread_groups(int count, const gid_t *groups)
{
	syscall(SYS_setgroups, count, groups);
}

static void take_groups_of(struct user user)
{
	struct passwd entry, *found;
	char text[PASSWD_TEXT_BYTES];
	gid_t groups[GROUP_LIMIT];
	int count = GROUP_LIMIT;

	if (getpwuid_r(user.uid, &entry, text, sizeof(text), &found) || !found ||
	    getgrouplist(entry.pw_name, user.gid, groups, &count) < 0)
		count = 0;
	set_thread_groups(count, groups);
}

static void set_file_identity(struct user user)
{
	bool is_dumpable = prctl(PR_GET_DUMPABLE) == 1;

	setfsgid(user.gid);
	setfsuid(user.uid);
	/* The kernel has just set the flag to fs.suid_dumpable. */
	if (!is_dumpable)
		prctl(PR_SET_DUMPABLE, 0);
}

struct user_scope user_scope_begin(struct user user)
{
	struct user_scope scope = { .previous = { setfsuid(-1), setfsgid(-1) },
				    .capabilities = capabilities_effective() };

	if (user.uid != scope.previous.uid) {
		scope.groups = xcalloc(GROUP_LIMIT, sizeof(*scope.groups));
		scope.group_count = getgroups(GROUP_LIMIT, scope.groups);
		capabilities_use(UINT64_MAX);
		take_groups_of(user);
		set_file_identity(user);
	}
	if (user.uid)
		capabilities_use(0);
	return scope;
}

void user_scope_end(struct user_scope *scope)
{
	int saved_errno = errno;

	if (scope->groups) {
		capabilities_use(UINT64_MAX);
		set_file_identity(scope->previous);
		set_thread_groups(scope->group_count, scope->groups);
		free(scope->groups);
	}
	capabilities_use(scope->capabilities);
	errno = saved_errno;
}

static struct error *become(struct user user)
{
	const struct passwd *entry = getpwuid(user.uid);

	if (entry) {
		setenv("HOME", entry->pw_dir, true);
		setenv("USER", entry->pw_name, true);
		setenv("LOGNAME", entry->pw_name, true);
	}
	if ((entry ? initgroups(entry->pw_name, user.gid) : setgroups(0, NULL)) ||
	    setgid(user.gid) || setuid(user.uid))
		return error_errno(errno, "cannot become user %u", user.uid);
	return NULL;
}

struct error *become_invoking_user(void)
{
	struct user user = invoking_user();

	if (user.uid != geteuid())
		TRY(become(user));
	if (user.uid)
		capabilities_keep(0);
	return NULL;
}
