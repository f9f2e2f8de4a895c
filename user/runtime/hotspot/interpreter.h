/* HotSpot's interpreter, which is generated code with frames of a fixed shape. */
#pragma once

#include "runtime/hotspot/methods.h"

/* Words below the frame pointer. */
enum {
	SLOT_CALLERS_SP = 1,
	SLOT_METHOD = 3,
};

/* The registers in which it keeps its state. */
struct interpreter_registers {
	uint8_t bytecode;
	uint8_t method, callers_sp, return_address; /* these only until a frame is built */
};

struct interpreter_registers interpreter_registers(const struct jvm *jvm, const struct arch *arch);
/* Notes its bounds and its entries. It must have run. */
void interpreter_find(struct jvm *jvm, const struct arch *arch);
/* NULL if the address is in none. */
const struct method_entry *interpreter_entry_at(const struct jvm *jvm, uint64_t pc);
/* What the frame at `fp` is running, or NULL. `bytecode` is the register, if that may be newer. */
struct place *interpreter_place(struct jvm *jvm, struct machine *machine, uint64_t fp,
				uint64_t bytecode);
