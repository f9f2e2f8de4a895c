/*
 * All that one object says of its frames: .eh_frame, Go's table, .debug_frame (its own or its debug
 * file's) and its linkage tables. Each is read when it is first needed. The tables borrow the
 * object and belong to one thread. All addresses are relative.
 */
#pragma once

#include "arch.h"
#include "unwind/cfi_section.h"

struct unwind_tables;

struct unwind_tables *unwind_tables_create(const struct arch *arch, struct object *object);
/* Does not touch the object, which may be gone. */
void unwind_tables_destroy(struct unwind_tables *tables);
DEFINE_CLEANUP(struct unwind_tables *, unwind_tables_destroy)
size_t unwind_tables_size_bytes(const struct unwind_tables *tables);

/* The rule in force before the instruction at `address` runs. It borrows from the tables. */
enum cfi_answer unwind_tables_rule(struct unwind_tables *tables, uint64_t address,
				   struct rule *rule);
/* The function that .eh_frame puts `address` in. */
bool unwind_tables_function_at(struct unwind_tables *tables, uint64_t address,
			       struct cfi_function *function);
/* Whether `address` lies between the object's entry point and the first call after it. */
bool unwind_tables_at_entry(struct unwind_tables *tables, uint64_t address);
/* Whether most of the object's code is in functions that set up a frame pointer. */
bool unwind_tables_keep_frame_pointers(struct unwind_tables *tables);
/* The object's code, for analysis: with its tables, or as if it had none. */
const struct code_view *unwind_tables_code(struct unwind_tables *tables, bool with_tables);
