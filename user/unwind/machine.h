/*
 * What a walk knows of the sampled thread: one frame's registers, and the copied stack bytes.
 * A function here that fails returns false, and leaves the reason in `failure`.
 */
#pragma once

#include "unwind/unwind.h"

struct frame_registers {
	uint64_t pc;
	uint64_t value[REGISTER_LIMIT];
	uint32_t known; /* a bit for each value that is this frame's own */
};

struct machine {
	const struct arch *arch;
	const struct unwind_input *input;
	struct frame_registers registers;
	enum unwind_stop failure;
};

static inline bool machine_fail(struct machine *machine, enum unwind_stop reason)
{
	machine->failure = reason;
	return false;
}

static inline bool machine_register(struct machine *machine, uint64_t number, uint64_t *value)
{
	if (number >= REGISTER_LIMIT || !(machine->registers.known >> number & 1))
		return machine_fail(machine, UNWIND_LOST_REGISTER);
	*value = machine->registers.value[number];
	return true;
}

static inline bool segment_holds(const struct stack_segment *segment, uint64_t runtime_address,
				 size_t size)
{
	return segment->bytes.size >= size &&
	       runtime_address - segment->runtime_address <= segment->bytes.size - size;
}

/* Starts at the sample's innermost frame. */
void machine_init(struct machine *machine, const struct arch *arch,
		  const struct unwind_input *input);
/* The segment that holds `size` bytes at an address, or NULL. */
const struct stack_segment *machine_segment(const struct machine *machine, uint64_t runtime_address,
					    size_t size);
/* Reads up to 8 bytes of stack, as an unsigned number. */
bool machine_read(struct machine *machine, uint64_t runtime_address, size_t size, uint64_t *value);
/* The caller's registers by a rule. Those that cannot be recovered are marked unknown. */
bool machine_apply(struct machine *machine, const struct rule *rule,
		   struct frame_registers *caller);
