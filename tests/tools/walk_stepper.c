/*
 * walk_stepper [-v] [-n STEPS] -- CMD...: waits for a line of CMD's output, the name of one of its
 * threads. It then single-steps that thread, and at each instruction makes the real walk,
 * through generated code too. A walk is right if it reaches the root by the calls that were seen.
 * It stops after STEPS in generated code or its direct callees. Prints counts as JSON; -v lists
 * where walks cease to be right, with the bytes there.
 */
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "../unit/support/bare_code.h"
#include "../unit/support/stepping.h"
#include "analysis/instruction.h"
#include "base/table.h"
#include "process/address_space.h"
#include "process/host.h"
#include "process/proc.h"

enum {
	STEPS_BETWEEN_MAPS = 5000,
	PAGE_BYTES = 4096,
	PAGE_LIMIT = 1024,
	STACK_BYTES = 32768,
	RED_ZONE_BYTES = 128,
	NEXT_CODE_BYTES = 64,
};

enum verdict {
	RIGHT,
	WRONG,
	REFUSED,
};

struct stepper {
	const struct arch *arch;
	struct unwinder *unwinder;
	struct address_space space;
	struct table reported;
	VEC(struct seen_call) shadow;
	pid_t tid;
	bool is_verbose;
	enum verdict last_verdict;
	uint64_t counts[REFUSED + 1], generated_count;
	size_t page_count; /* read in this walk */
	uint8_t pages[PAGE_LIMIT][PAGE_BYTES];
};

static struct bytes peek(const struct stepper *s, uint64_t address, uint8_t *out, size_t size)
{
	struct iovec local = { out, size }, remote = { (void *)address, size };
	ssize_t count = process_vm_readv(s->tid, &local, 1, &remote, 1, 0);

	return (struct bytes){ out, count < 0 ? 0 : count };
}

static struct bytes read_memory(void *context, uint64_t address)
{
	struct stepper *s = context;

	return peek(s, address, s->pages[s->page_count++ % PAGE_LIMIT],
		    PAGE_BYTES - address % PAGE_BYTES);
}

static void add_region(void *context, const struct mapping *mapping)
{
	struct stepper *s = context;
	struct code_region region = { mapping->start, mapping->end };
	uint64_t relative_address = 0;

	vec_for_each(known, &s->space)
		if (known->start == region.start && known->end == region.end)
			return;
	error_destroy(strcmp(mapping->path, "[vdso]") == 0
			      ? object_open_vdso(&region.object)
			      : open_object_at(mapping->path, &region.object));
	if (region.object)
		object_mapping_address(region.object, mapping->file_offset,
				       region.end - region.start, &relative_address);
	region.bias = region.start - relative_address;
	region.is_generated = !region.object;
	address_space_map(&s->space, region);
}

static enum verdict judge(const struct stepper *s, struct unwind_result result)
{
	for (size_t i = 1; i < result.frame_count && i <= s->shadow.count; i++)
		if (result.frames[i].runtime_address + 1 !=
		    s->shadow.items[s->shadow.count - i].return_address)
			return WRONG;
	return result.stop == UNWIND_ROOT ? RIGHT : REFUSED;
}

static void report(struct stepper *s, enum verdict verdict, struct unwind_result result,
		   struct bytes code)
{
	const struct unwind_frame *leaf = result.frames;
	bool is_new;

	table_intern(&s->reported, &leaf->runtime_address, &is_new);
	if (!is_new || !leaf->region)
		return;
	fprintf(stderr, "%s after %zu frames from %s %" PRIx64 ": ",
		verdict == WRONG ? "wrong" : unwind_stop_text(result.stop), result.frame_count,
		leaf->region->object ? leaf->region->object->path : "generated",
		leaf->runtime_address - (leaf->region->object ? leaf->region->bias : 0));
	for (size_t i = 0; i < code.size / 2; i++)
		fprintf(stderr, "%02x", code.data[i]);
	fputc('\n', stderr);
}

/* Judges the walk from the next instruction, and keeps the shadow stack. */
static void observe(struct stepper *s)
{
	static uint8_t stack[STACK_BYTES], code[NEXT_CODE_BYTES];
	struct registers registers;
	struct instruction next;

	read_registers(s->arch, s->tid, &registers);

	uint64_t sp = registers.value[s->arch->stack_pointer];
	struct unwind_input input = {
		.registers = &registers,
		.segments = { { sp - RED_ZONE_BYTES,
				peek(s, sp - RED_ZONE_BYTES, stack, sizeof(stack)) } },
		.segment_count = 1,
		.next_code = peek(s, registers.pc, code, sizeof(code)),
		.regions = s->space.items,
		.region_count = s->space.count,
		.read_memory = read_memory,
		.context = s,
	};
	struct unwind_result result = unwinder_walk(s->unwinder, &input);

	while (s->shadow.count && sp >= vec_last(&s->shadow)->cfa &&
	       (sp > vec_last(&s->shadow)->cfa || s->arch->link_register == NO_REGISTER ||
		registers.pc == vec_last(&s->shadow)->return_address))
		s->shadow.count--;

	enum verdict verdict = judge(s, result);

	s->counts[verdict]++;
	for (size_t i = 0; i < result.frame_count && i < 2; i++)
		if (result.frames[i].region && result.frames[i].region->is_generated) {
			s->generated_count++;
			break;
		}
	if (verdict != RIGHT && verdict != s->last_verdict && s->is_verbose)
		report(s, verdict, result, input.next_code);
	s->last_verdict = verdict;
	instruction_decode(s->arch->instructions, code, input.next_code.size, registers.pc, &next);
	if (next.flow == FLOW_CALL)
		vec_push(&s->shadow, (struct seen_call){ sp, instruction_end(&next) });
}

/* The signal that stopped the thread, for it to be passed on; 0 for ours; -1 if it has ended. */
static long await_stop(const struct stepper *s)
{
	int status;

	if (waitpid(s->tid, &status, __WALL) < 0 || !WIFSTOPPED(status))
		return -1;
	return WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
}

static void step_thread(struct stepper *s, uint64_t limit)
{
	if (ptrace(PTRACE_SEIZE, s->tid, NULL, NULL) ||
	    ptrace(PTRACE_INTERRUPT, s->tid, NULL, NULL))
		return;
	for (uint64_t step = 0; s->generated_count < limit; step++) {
		long signal = await_stop(s);

		if (signal < 0)
			return;
		if (step % STEPS_BETWEEN_MAPS == 0)
			proc_read_maps(task_here(s->tid), add_region, s);
		observe(s);
		if (signal)
			s->shadow.count = 0;
		ptrace(PTRACE_SINGLESTEP, s->tid, NULL, signal);
	}
}

static pid_t find_thread(pid_t pid, const char *name_line)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/task/*/comm", pid);
	CLEANUP(globfree) glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		CLEANUP(fclosep) FILE *file = fopen(found.gl_pathv[i], "r");
		char line[32];

		if (file && fgets(line, sizeof(line), file) && strcmp(line, name_line) == 0)
			return (pid_t)strtol(strstr(found.gl_pathv[i], "task/") + 5, NULL, 10);
	}
	return pid;
}

int main(int argc, char **argv)
{
	static struct stepper s;
	uint64_t limit = UINT64_MAX;
	char name[32] = "";
	int ends[2];

	for (int option; (option = getopt(argc, argv, "+vn:")) != -1;) {
		s.is_verbose |= option == 'v';
		if (option == 'n')
			limit = strtoull(optarg, NULL, 10);
	}
	if (optind == argc || pipe(ends))
		return error_report(error_usage("name a program that can be run and traced"));
	stay_on_one_cpu();

	pid_t pid = fork();

	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		execvp(argv[optind], argv + optind);
		_exit(STATUS_NOT_FOUND);
	}
	close(ends[1]);
	CLEANUP(fclosep) FILE *output = fdopen(ends[0], "r");

	if (pid < 0 || !fgets(name, sizeof(name), output))
		return error_report(error_usage("the program named no thread"));
	s.tid = find_thread(pid, name);
	s.arch = host_arch();
	s.unwinder = unwinder_create(s.arch, true);
	s.reported = TABLE_INIT(uint64_t, uint64_t);
	step_thread(&s, limit);
	kill(pid, SIGKILL);
	printf("{\"right\": %" PRIu64 ", \"wrong\": %" PRIu64 ", \"refused\": %" PRIu64
	       ", \"in_generated\": %" PRIu64 "}\n",
	       s.counts[RIGHT], s.counts[WRONG], s.counts[REFUSED], s.generated_count);
	return 0;
}
