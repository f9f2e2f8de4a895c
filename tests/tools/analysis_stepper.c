/*
 * analysis_stepper [-v] [-n STEPS] [-l NAME] [-b BURST] -- CMD...: single-steps the main thread of
 * CMD, and at each instruction unwinds up to four frames by analysis alone, with no table and no
 * symbol. As in a walk, a prologue is tried first where most functions have one. The truth is a
 * shadow stack of the calls that it has seen. Prints counts as JSON.
 *
 * -n stops after judging so many instructions; -l judges only those in files with NAME in their
 * path; -b lets the program run freely for a moment after each BURST steps; -v lists what is not
 * right.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "../unit/support/bare_code.h"
#include "../unit/support/stepping.h"
#include "aarch64/analysis.h"
#include "analysis/code.h"
#include "analysis/derive.h"
#include "analysis/prologue.h"
#include "base/vec.h"
#include "x86_64/analysis.h"

enum {
	FRAME_LIMIT = 4,
	CONTINUATION_LIMIT = 8,
	KNOWN_RULE_LIMIT = 65521,
	PAUSE_US = 500,
	STRAY_STEP_LIMIT = 300, /* outside the chosen files, before a burst is given up */
};

enum verdict {
	RIGHT,
	WRONG,
	REFUSED,
	VERDICT_COUNT,
};

struct mapping {
	uint64_t start, end, bias;
	struct object *object;
	struct bare_code code;
	bool keeps_frame_pointers;
};

struct known_rule {
	uint64_t key;
	bool is_derived, exists;
	bool is_presumed, is_underway;
	bool is_reported;
	struct rule rule, presumed;
};

struct stepper {
	const struct instruction_set *set;
	struct analysis_scratch *scratch;
	struct code *decoder;
	struct known_rule *known;
	VEC(struct mapping) mappings;
	VEC(struct seen_call) shadow;
	pid_t pid;
	uint64_t page_address; /* of the memory read last in this step, or 0 */
	uint64_t page[512];
	const char *file_name;
	bool is_verbose;
	uint64_t counts[VERDICT_COUNT];
	uint64_t judged, addresses, presumptions;
};

static void forget_mappings(struct stepper *s)
{
	vec_for_each(mapping, &s->mappings)
		if (mapping->object)
			object_unref(mapping->object);
	vec_free(&s->mappings);
}

/* A mapping with no file has no object. */
static void add_mapping_at(struct stepper *s, uint64_t address)
{
	AUTO_FREE char *maps_path = xasprintf("/proc/%d/maps", s->pid), *line = NULL;
	CLEANUP(fclosep) FILE *maps = fopen(maps_path, "r");
	struct mapping mapping = { 0 };
	uint64_t relative_address = 0;
	size_t capacity = 0;

	while (maps && getline(&line, &capacity, maps) > 0) {
		char *rest, *path = strchr(line, '/');

		mapping.start = strtoull(line, &rest, 16);
		mapping.end = strtoull(rest + 1, &rest, 16);
		if (address < mapping.start || address >= mapping.end)
			continue;
		line[strcspn(line, "\n")] = 0;
		if (path)
			error_warn(open_object_at(path, &mapping.object));
		if (mapping.object) {
			object_mapping_address(mapping.object, strtoull(rest + 6, NULL, 16),
					       mapping.end - mapping.start, &relative_address);
			mapping.bias = mapping.start - relative_address -
				       mapping.object->base_virtual_address;
			mapping.code = bare_code_of(mapping.object);
			mapping.keeps_frame_pointers = prologues_are_usual(
				s->set->arch, &mapping.code.view, mapping.start - mapping.bias,
				mapping.end - mapping.start);
		}
		vec_push(&s->mappings, mapping);
	}
}

static const struct mapping *mapping_at(struct stepper *s, uint64_t address)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		vec_for_each(mapping, &s->mappings)
			if (address >= mapping->start && address < mapping->end)
				return mapping->object ? mapping : NULL;
		add_mapping_at(s, address);
	}
	return NULL;
}

struct frame {
	struct registers registers;
	uint32_t lost;
};

/* NULL if there is none. */
static const struct rule *rule_of(struct stepper *s, const struct mapping *mapping,
				  const struct frame *frame, bool after_call,
				  struct known_rule *known)
{
	const struct arch *arch = s->set->arch;
	const struct code_view *view = &mapping->code.view;
	const uint64_t *values = frame->registers.value;
	uint64_t key = frame->registers.pc * 2 + after_call;
	uint64_t address = frame->registers.pc - mapping->bias;

	if (known->key != key) {
		struct prologue prologue = prologue_before(arch, view, address);

		s->addresses++;
		*known = (struct known_rule){ key, .is_underway = prologue.is_underway };
		known->is_presumed = mapping->keeps_frame_pointers && prologue.is_adjoining &&
				     prologue_rule(arch, view, prologue.address, address,
						   after_call, &known->presumed);
	}
	if (known->is_presumed &&
	    (known->is_underway ||
	     values[arch->frame_pointer] + 16 ==
		     values[arch->stack_pointer] + known->presumed.cfa.offset)) {
		s->presumptions++;
		return &known->presumed;
	}
	if (!known->is_derived)
		known->exists = analysis_derive_rule(s->scratch, s->set, view, address, after_call,
						     &known->rule);
	known->is_derived = true;
	return known->exists ? &known->rule : NULL;
}

static uint64_t read_word(struct stepper *s, uint64_t address)
{
	uint64_t page_address = address - address % sizeof(s->page);
	struct iovec local = { s->page, sizeof(s->page) };
	struct iovec remote = { (void *)page_address, sizeof(s->page) };

	if (page_address != s->page_address &&
	    process_vm_readv(s->pid, &local, 1, &remote, 1, 0) < 0)
		return 0;
	s->page_address = page_address;
	return s->page[(address - page_address) / sizeof(uint64_t)];
}

static bool evaluate(struct stepper *s, const struct frame *frame, struct rule_value how,
		     uint64_t cfa, uint64_t *out)
{
	bool is_from_cfa = how.base == RULE_BASE_CFA;

	if (how.kind == RULE_UNDEFINED || (!is_from_cfa && (frame->lost >> how.base & 1)))
		return false;
	*out = (is_from_cfa ? cfa : frame->registers.value[how.base]) + how.offset;
	if (how.kind == RULE_LOAD)
		*out = read_word(s, *out) + how.addend;
	return true;
}

static enum verdict unwind(struct stepper *s, const struct rule *rule,
			   const struct seen_call *truth, struct frame *frame)
{
	const struct arch *arch = s->set->arch;
	struct frame caller = *frame;
	uint64_t cfa;

	if (!evaluate(s, frame, rule->cfa, 0, &cfa))
		return REFUSED;
	if (rule->cfa_is_relative)
		cfa += frame->registers.value[arch->stack_pointer];
	if (!evaluate(s, frame, rule->return_address, cfa, &caller.registers.pc))
		return REFUSED;
	if (!rule->is_continuation &&
	    (cfa != truth->cfa || caller.registers.pc != truth->return_address))
		return WRONG;
	for (int i = 0; i < arch->register_count; i++) {
		if (rule->registers[i].kind == RULE_SAME)
			continue;
		caller.lost &= ~(1U << i);
		if (!evaluate(s, frame, rule->registers[i], cfa, &caller.registers.value[i]))
			caller.lost |= 1U << i;
	}
	caller.registers.value[arch->stack_pointer] = cfa;
	*frame = caller;
	return RIGHT;
}

static enum verdict judge(struct stepper *s, const struct registers *registers)
{
	struct frame frame = { .registers = *registers };

	bool after_call = false;

	for (size_t depth = 0, jumps = 0; depth < FRAME_LIMIT && depth < s->shadow.count;) {
		uint64_t pc = frame.registers.pc;
		const struct mapping *mapping = mapping_at(s, pc);

		if (!mapping || jumps == CONTINUATION_LIMIT)
			return REFUSED;

		struct known_rule *known = &s->known[(pc * 2 + after_call) % KNOWN_RULE_LIMIT];
		const struct rule *rule = rule_of(s, mapping, &frame, after_call, known);
		const struct seen_call *truth = vec_last(&s->shadow) - depth;
		enum verdict verdict = rule ? unwind(s, rule, truth, &frame) : REFUSED;

		if (verdict == RIGHT) {
			after_call = !rule->is_continuation;
			depth += after_call;
			jumps += !after_call;
			continue;
		}
		if (s->is_verbose && !known->is_reported)
			fprintf(stderr, "%s %" PRIx64 " in %s, frame %zu\n",
				verdict == WRONG ? "wrong" : "refused", pc - mapping->bias,
				mapping->object->path, depth);
		known->is_reported = true;
		return verdict;
	}
	return RIGHT;
}

/* Waits for `expected`, passing other signals on. False once the program has ended. */
static bool resume(const struct stepper *s, enum __ptrace_request request, int expected)
{
	for (long signal = 0;;) {
		int status;

		ptrace(request, s->pid, NULL, signal);
		if (expected == SIGSTOP && !signal) {
			usleep(PAUSE_US);
			tgkill(s->pid, s->pid, SIGSTOP);
		}
		if (waitpid(s->pid, &status, 0) < 0 || !WIFSTOPPED(status))
			return false;
		signal = WSTOPSIG(status);
		if (signal == expected)
			return true;
	}
}

/* Judges the next instruction, if it is a chosen one, and keeps the shadow stack. */
static bool observe(struct stepper *s)
{
	const struct arch *arch = s->set->arch;
	struct registers registers;

	read_registers(arch, s->pid, &registers);
	s->page_address = 0;

	uint64_t sp = registers.value[arch->stack_pointer];
	const struct mapping *found = mapping_at(s, registers.pc);

	/* A call is over at its return address, or once its frame is gone, as after longjmp. */
	while (s->shadow.count && sp >= vec_last(&s->shadow)->cfa &&
	       (sp > vec_last(&s->shadow)->cfa || arch->link_register == NO_REGISTER ||
		registers.pc == vec_last(&s->shadow)->return_address))
		s->shadow.count--;
	if (!found) {
		s->shadow.count = 0;
		return false;
	}

	struct mapping mapping = *found;
	bool is_chosen = strstr(mapping.object->path, s->file_name);

	if (is_chosen && s->shadow.count) {
		s->counts[judge(s, &registers)]++;
		s->judged++;
	}
	code_open(s->decoder, s->set, &mapping.code.view, 1);

	const struct instruction *next = code_fetch(s->decoder, registers.pc - mapping.bias);

	if (next->flow == FLOW_CALL)
		vec_push(&s->shadow, (struct seen_call){ sp, registers.pc + next->size_bytes });
	return is_chosen;
}

static void step_program(struct stepper *s, uint64_t limit, uint64_t burst)
{
	uint64_t steps = 0, strays = 0;

	while (s->judged < limit) {
		strays = observe(s) ? 0 : strays + 1;
		if (burst && (++steps == burst || strays == STRAY_STEP_LIMIT)) {
			steps = strays = s->shadow.count = 0;
			if (!resume(s, PTRACE_CONT, SIGSTOP))
				return;
		} else if (!resume(s, PTRACE_SINGLESTEP, SIGTRAP)) {
			return;
		}
	}
	kill(s->pid, SIGKILL);
	waitpid(s->pid, NULL, 0);
}

static pid_t start_program(char **command)
{
	stay_on_one_cpu();

	pid_t pid = fork();
	int status = 0;

	if (!pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(command[0], command);
		_exit(STATUS_NOT_FOUND);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
		return -1;
	ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);
	return pid;
}

int main(int argc, char **argv)
{
	struct stepper s = { .file_name = "" };
	uint64_t limit = UINT64_MAX, burst = 0;
	struct utsname machine;

	for (int option; (option = getopt(argc, argv, "+vn:l:b:")) != -1;) {
		s.is_verbose |= option == 'v';
		if (option == 'l')
			s.file_name = optarg;
		else if (option == 'n' || option == 'b')
			*(option == 'n' ? &limit : &burst) = strtoull(optarg, NULL, 10);
	}
	s.pid = optind < argc ? start_program(argv + optind) : -1;
	if (s.pid < 0)
		return error_report(error_usage("name a program that can be run and traced"));
	uname(&machine);
	s.set = arch_by_name(machine.machine) == &arch_aarch64 ? &aarch64_instructions
							       : &x86_64_instructions;
	s.scratch = analysis_scratch_create();
	s.decoder = xcalloc(1, sizeof(*s.decoder));
	s.known = xcalloc(KNOWN_RULE_LIMIT, sizeof(*s.known));
	step_program(&s, limit, burst);
	printf("{\"right\": %" PRIu64 ", \"wrong\": %" PRIu64 ", \"refused\": %" PRIu64
	       ", \"addresses\": %" PRIu64 ", \"presumptions\": %" PRIu64 "}\n",
	       s.counts[RIGHT], s.counts[WRONG], s.counts[REFUSED], s.addresses, s.presumptions);
	forget_mappings(&s);
	vec_free(&s.shadow);
	free(s.known);
	free(s.decoder);
	analysis_scratch_destroy(s.scratch);
	return 0;
}
