/* The ways out of HotSpot's frames, which keep no frame pointer once they are compiled. */
#pragma once

#include "runtime/hotspot/jvm.h"

/* As generated_stepper. It also adds the frame, with its places, to those that were walked. */
enum generated_step jvm_step(struct jvm *jvm, struct machine *machine, bool is_return,
			     struct frame_registers *caller);
