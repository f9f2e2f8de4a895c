#include "stepping.h"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

void read_registers(const struct arch *arch, pid_t tid, struct registers *registers)
{
	/* The places in the kernel's user_regs_struct of each register, then of the pc. */
	static const uint8_t x86_places[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9,
					      8,  7,  6,  3, 2,	 1,  0, 16 };
	uint64_t words[34] = { 0 };
	struct iovec buffer = { words, sizeof(words) };

	ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer);
	for (int i = 0; i <= arch->register_count; i++)
		*(i < arch->register_count ? &registers->value[i] : &registers->pc) =
			words[arch == &arch_x86_64 ? x86_places[i] : i];
}

void stay_on_one_cpu(void)
{
	cpu_set_t one_cpu = { 0 };

	CPU_SET(sched_getcpu(), &one_cpu);
	sched_setaffinity(0, sizeof(one_cpu), &one_cpu);
}
