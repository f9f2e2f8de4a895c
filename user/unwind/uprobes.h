/* Undoes what return probes have done to a stack. */
#pragma once

#include "unwind/machine.h"

/* If the caller's pc is the kernel's trampoline, puts the true return address in its place. */
void uprobes_reveal_return(const struct machine *machine, struct frame_registers *caller);
/* If the thread is in the trampoline, moves it on to where it is returning, and says so. */
bool uprobes_leave_trampoline(struct machine *machine);
