/* Preloaded, it stands for a stalled disk: fsync() waits while the file `stalled` exists. */
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int fd)
{
	while (access("stalled", F_OK) == 0)
		usleep(10000);
	return (int)syscall(SYS_fsync, fd);
}
