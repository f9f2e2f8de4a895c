#include "base/capabilities.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/error.h"

struct sets {
	uint64_t effective, permitted, inheritable;
};

static struct sets get_sets(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, halves);
	return (struct sets){
		(uint64_t)halves[1].effective << 32 | halves[0].effective,
		(uint64_t)halves[1].permitted << 32 | halves[0].permitted,
		(uint64_t)halves[1].inheritable << 32 | halves[0].inheritable,
	};
}

/* To go on with rights that the caller takes to be gone would be worse than to stop. */
static void set_sets(struct sets sets)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {
		{ sets.effective, sets.permitted, sets.inheritable },
		{ sets.effective >> 32, sets.permitted >> 32, sets.inheritable >> 32 },
	};

	if (syscall(SYS_capset, &header, halves))
		_exit(error_report(error_errno(errno, "cannot give up capabilities")));
}

uint64_t capabilities_effective(void)
{
	return get_sets().effective;
}

void capabilities_use(uint64_t mask)
{
	struct sets sets = get_sets();

	if (sets.effective != (sets.permitted & mask))
		set_sets((struct sets){ sets.permitted & mask, sets.permitted, sets.inheritable });
}

/* The kernel takes out of the ambient set whatever is not inheritable. */
void capabilities_keep(uint64_t mask)
{
	struct sets sets = get_sets();

	if (sets.inheritable || (sets.permitted & ~mask))
		set_sets((struct sets){ sets.effective & mask, sets.permitted & mask, 0 });
}
