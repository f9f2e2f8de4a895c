/*
 * Runs a command while Plumbline's sampling events run an empty BPF program, which records nothing:
 * the least that sampling can cost. Usage: floor RATE COMMAND...
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

#include "sampler/cpu/timers.h"

static struct error *run(char **argv, int *status)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						   { .code = BPF_JMP | BPF_EXIT } };
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "floor", "MIT", nothing,
					       ARRAY_SIZE(nothing), NULL);
	CLEANUP(timers_stop) struct timers timers = { 0 };
	pid_t pid;

	if (program < 0)
		return error_errno(errno, "cannot load the empty program");
	TRY(timers_start(&timers, libbpf_num_possible_cpus(), program, strtoul(argv[1], NULL, 10)));
	int cause = posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ);

	if (cause)
		return error_errno(cause, "cannot run %s", argv[2]);
	waitpid(pid, status, 0);
	return NULL;
}

int main(int argc, char **argv)
{
	int status = 0;
	struct error *error =
		argc > 2 ? run(argv, &status) : error_usage("usage: floor RATE COMMAND...");

	return error ? error_report(error) : status != 0;
}
