/* borrowed MODE: code that runs on a frame, or on a stack, which other code has set up for it. */
#define _GNU_SOURCE
#include <alloca.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../spin.h"

enum {
	STACK_BYTES = 1 << 20,
	RETURNING = 7,
	JUMPING = 14,
	LEAVING = 128, /* beyond the bytes that come with a sample */
};

/* For x86_64. It builds a frame and goes to one of two loops, of which one ends in a jump. */
static const char code[] =
	"\x53\x48\x83\xec\x20\xff\xe2"	/* push rbx; sub rsp, 32; jmp rdx */
	"\x48\xff\xcf\x75\xfb\xeb\x72"	/* RETURNING: dec rdi; jnz RETURNING; jmp LEAVING */
	"\x48\xff\xcf\x75\xfb\xff\xe6"; /* JUMPING: dec rdi; jnz JUMPING; jmp rsi */
static const char leaving[] = "\x48\x83\xc4\x20\x5b\xc3"; /* add rsp, 32; pop rbx; ret */

static FRAME void enter(char *place, int loop)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.3;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		((void (*)(long, char *, char *))place)(1000000, place + LEAVING, place + loop);
}

static FRAME void jumping(char *place)
{
	enter(place, JUMPING);
	NO_TAIL_CALL();
}

static FRAME void elsewhere(void)
{
	spin(0.3);
}

/* Only its frame pointer leads back to the first stack. */
static FRAME void change_stack(const char *top)
{
	char *room = alloca((char *)__builtin_frame_address(0) - top);

	__asm__ volatile("" : : "r"(room));
	elsewhere();
	NO_TAIL_CALL();
}

/* As a compiler's is, the file is written again and again after it has been mapped. */
static char *map_twice(void)
{
	int fd = memfd_create("code", 0);
	struct timespec now[2] = { { .tv_nsec = UTIME_OMIT } };

	if (write(fd, code, sizeof(code)) < 0 || pwrite(fd, leaving, sizeof(leaving), LEAVING) < 0)
		abort();
	char *place = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);

	clock_gettime(CLOCK_REALTIME, &now[1]);
	futimens(fd, now);
	return place;
}

int main(int argc, char **argv)
{
	char *place = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc > 1 && strcmp(argv[1], "stack") == 0) {
		change_stack(place + STACK_BYTES / 2);
	} else if (argc > 1 && strcmp(argv[1], "twice") == 0) {
		enter(map_twice(), RETURNING);
	} else {
		memcpy(place + LEAVING, leaving, sizeof(leaving));
		enter(memcpy(place, code, sizeof(code)), RETURNING);
		jumping(place);
	}
	return 0;
}
