#include "symbol/kernel_lookup.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

struct kernel_lookup {
	int format_map, answer_map, program;
};

#define INSTRUCTION(opcode, destination, source, value)                                         \
	{                                                                                       \
		.code = (opcode), .dst_reg = (destination), .src_reg = (source), .imm = (value) \
	}
#define SET(destination, value) INSTRUCTION(BPF_ALU64 | BPF_MOV | BPF_K, destination, 0, value)
#define COPY(destination, source) INSTRUCTION(BPF_ALU64 | BPF_MOV | BPF_X, destination, source, 0)
#define POINT_INTO_MAP(destination, fd)                                                \
	INSTRUCTION(BPF_LD | BPF_DW | BPF_IMM, destination, BPF_PSEUDO_MAP_VALUE, fd), \
	{                                                                              \
		0                                                                      \
	}

/* return bpf_snprintf(answer, sizeof(answer), "%pS", &argument, sizeof(argument)); */
static int load_program(const struct kernel_lookup *lookup)
{
	const struct bpf_insn code[] = {
		INSTRUCTION(BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_2, BPF_REG_1, 0),
		COPY(BPF_REG_4, BPF_REG_10),
		INSTRUCTION(BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, -(int)sizeof(uint64_t)),
		INSTRUCTION(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_4, BPF_REG_2, 0),
		SET(BPF_REG_5, sizeof(uint64_t)),
		POINT_INTO_MAP(BPF_REG_1, lookup->answer_map),
		SET(BPF_REG_2, KERNEL_ANSWER_BYTES),
		POINT_INTO_MAP(BPF_REG_3, lookup->format_map),
		INSTRUCTION(BPF_JMP | BPF_CALL, 0, 0, BPF_FUNC_snprintf),
		INSTRUCTION(BPF_JMP | BPF_EXIT, 0, 0, 0),
	};

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "name_address", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), NULL);
}

static bool load(struct kernel_lookup *lookup)
{
	static const char format[] = "%pS";
	LIBBPF_OPTS(bpf_map_create_opts, constant, .map_flags = BPF_F_RDONLY_PROG);
	uint32_t key = 0;

	lookup->format_map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "name_format", sizeof(key),
					    sizeof(format), 1, &constant);
	if (lookup->format_map < 0 ||
	    bpf_map_update_elem(lookup->format_map, &key, format, BPF_ANY) != 0 ||
	    bpf_map_freeze(lookup->format_map) != 0)
		return false;
	lookup->answer_map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "name_answer", sizeof(key),
					    KERNEL_ANSWER_BYTES, 1, NULL);
	if (lookup->answer_map < 0)
		return false;
	lookup->program = load_program(lookup);
	return lookup->program >= 0;
}

struct error *kernel_lookup_create(struct kernel_lookup **out)
{
	struct kernel_lookup *lookup = xcalloc(1, sizeof(*lookup));
	struct error *error;

	*lookup = (struct kernel_lookup){ -1, -1, -1 };
	if (load(lookup)) {
		*out = lookup;
		return NULL;
	}
	error = error_errno(errno, "cannot load the BPF program that looks them up");
	kernel_lookup_destroy(lookup);
	return error;
}

void kernel_lookup_destroy(struct kernel_lookup *lookup)
{
	if (!lookup)
		return;
	closep(&lookup->program);
	closep(&lookup->answer_map);
	closep(&lookup->format_map);
	free(lookup);
}

bool kernel_symbol_parse(struct kernel_symbol *symbol, uint64_t runtime_address)
{
	char *plus, *rest;
	uint64_t offset;

	symbol->text[sizeof(symbol->text) - 1] = '\0';
	plus = strchr(symbol->text, '+');
	if (!plus || plus == symbol->text)
		return false;
	*plus = '\0';
	offset = strtoull(plus + 1, &rest, 16);
	if (*rest != '/')
		return false;
	symbol->size_bytes = strtoull(rest + 1, &rest, 16);
	symbol->runtime_address = runtime_address - offset;
	symbol->name = symbol->text;
	symbol->module = strchr(rest, '[');
	return offset < symbol->size_bytes;
}

bool kernel_lookup_find(struct kernel_lookup *lookup, uint64_t runtime_address,
			struct kernel_symbol *out)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &runtime_address,
		    .ctx_size_in = sizeof(runtime_address));
	uint32_t key = 0;

	/* A failed run leaves the previous answer behind. */
	return bpf_prog_test_run_opts(lookup->program, &run) == 0 && (int32_t)run.retval > 0 &&
	       bpf_map_lookup_elem(lookup->answer_map, &key, out->text) == 0 &&
	       kernel_symbol_parse(out, runtime_address);
}
