/* Calls a short function often. With argv[1], it first puts return probes on that and its caller.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../spin.h"

extern char
	__executable_start[]; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static FRAME void leaf(void)
{
	for (int i = 0; i < 2000; i++)
		__asm__ volatile("");
}

static FRAME void often(void)
{
	__asm__ volatile("" ::: "memory");
	leaf();
	NO_TAIL_CALL();
}

static FRAME void middle(void)
{
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.6)
		for (int i = 0; i < 100; i++)
			often();
}

static FRAME void outer(void)
{
	middle();
	NO_TAIL_CALL();
}

static void probe_returns(void (*function)(void))
{
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	char type[16];

	if (!file || !fgets(type, sizeof(type), file))
		exit(1);
	fclose(file);

	struct perf_event_attr probe = { .type = strtoul(type, NULL, 10),
					 .size = sizeof(probe),
					 .config = 1,
					 .uprobe_path = (long)"/proc/self/exe",
					 .probe_offset = (char *)function - __executable_start };

	if (syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0) < 0)
		exit(1);
}

int main(int argc, char **argv)
{
	if (number_argument(argc, argv, 1, 0)) {
		probe_returns(middle);
		probe_returns(often);
	}
	outer();
	return 0;
}
