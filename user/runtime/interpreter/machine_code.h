/* Finding what a stripped interpreter does not export, from the code of functions that it does. */
#pragma once

#include "analysis/instruction.h"
#include "runtime/interpreter/interpreter.h"

struct instruction_vec VEC_OF(struct instruction);

/* Empty if there is no such symbol. */
struct relative_range function_named(const struct object *object, const char *name);
/* By .eh_frame; empty if that covers no such address. */
struct relative_range function_around(const struct object *object, uint64_t relative_address);
/* For the caller to free. Their addresses are relative. */
struct instruction_vec instructions_in(const struct object *object, struct relative_range function);
