#include "report/disassemble.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define AARCH64_OBJDUMP "aarch64-linux-gnu-objdump"

static void disassemble_x86(ZydisMachineMode mode, struct bytes code, size_t size_bytes,
			    uint64_t relative_address, instruction_visitor *visit, void *context)
{
	for (size_t offset = 0; offset < size_bytes;) {
		ZydisDisassembledInstruction instruction;

		if (ZYAN_FAILED(ZydisDisassembleIntel(mode, relative_address + offset,
						      code.data + offset, code.size - offset,
						      &instruction))) {
			snprintf(instruction.text, sizeof(instruction.text), ".byte 0x%02x",
				 code.data[offset]);
			instruction.info.length = 1;
		}
		visit(context, offset, instruction.text);
		offset += instruction.info.length;
	}
}

static bool run_objdump(const char *program, int code_fd, int listing_fd, uint64_t relative_address)
{
	AUTO_FREE char *base = xasprintf("--adjust-vma=%" PRIu64, relative_address);
	const char *const arguments[] = {
		program, "-Dz",	       "-bbinary", "-maarch64", "--no-show-raw-insn",
		base,	 "/dev/stdin", NULL,
	};
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, code_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, listing_fd, STDOUT_FILENO);
	if (!posix_spawnp(&pid, program, &actions, NULL, (char **)arguments, environ))
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	return status == 0;
}

/* An instruction's line is "ADDRESS:<tab>MNEMONIC<tab>OPERANDS". */
static void visit_listing(FILE *listing, uint64_t relative_address, instruction_visitor *visit,
			  void *context)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, listing) > 0) {
		char *text;
		uint64_t address = strtoull(line, &text, 16);

		if (text == line || strncmp(text, ":\t", 2) != 0)
			continue;
		text[strcspn(text, "\n")] = '\0';
		for (char *tab = text; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		visit(context, address - relative_address, text + 2);
	}
}

/* binutils does it: Zydis knows only x86, and a second decoder would weigh on every recording. */
static struct error *disassemble_aarch64(struct bytes code, uint64_t relative_address,
					 instruction_visitor *visit, void *context)
{
	AUTO_CLOSE int code_fd = memfd_create("code", MFD_CLOEXEC);
	CLEANUP(fclosep) FILE *listing = tmpfile();

	if (code_fd < 0 || !listing || write(code_fd, code.data, code.size) != (ssize_t)code.size)
		return error_errno(errno, "cannot hand the code to objdump");
	if (!run_objdump(AARCH64_OBJDUMP, code_fd, fileno(listing), relative_address) &&
	    !run_objdump("objdump", code_fd, fileno(listing), relative_address))
		return error_new("aarch64 code needs an objdump that knows it; install binutils or "
				 "binutils-aarch64-linux-gnu");
	rewind(listing);
	visit_listing(listing, relative_address, visit, context);
	return NULL;
}

struct error *disassemble(uint16_t elf_machine, struct bytes code, size_t size_bytes,
			  uint64_t relative_address, instruction_visitor *visit, void *context)
{
	if (size_bytes > code.size)
		size_bytes = code.size;
	if (elf_machine == EM_AARCH64)
		return disassemble_aarch64(bytes_slice(code, 0, size_bytes), relative_address,
					   visit, context);
	if (elf_machine != EM_X86_64 && elf_machine != EM_386)
		return error_new("cannot disassemble code for ELF machine %u", elf_machine);
	disassemble_x86(elf_machine == EM_386 ? ZYDIS_MACHINE_MODE_LEGACY_32
					      : ZYDIS_MACHINE_MODE_LONG_64,
			code, size_bytes, relative_address, visit, context);
	return NULL;
}
