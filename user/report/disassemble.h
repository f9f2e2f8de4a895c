/* Machine code as text. */
#pragma once

#include "base/error.h"
#include "base/reader.h"

/* `offset` counts from the start of the code. `text` lasts only for the call. */
typedef void instruction_visitor(void *context, size_t offset, const char *text);

/* Visits, in order, the instructions that start in the first `size_bytes` of `code`. */
struct error *disassemble(uint16_t elf_machine, struct bytes code, size_t size_bytes,
			  uint64_t relative_address, instruction_visitor *visit, void *context);
