/*
 * Some compilers' code all runs in one frame, which the stub that enters it has built: Guile's and
 * QEMU's do. Much of it leaves only by jumps to unknown places, so analysis proves nothing there.
 * It is then given a frame that was proved elsewhere in the program, if the very same return
 * address lies where that frame has it. Around a call it may have pushed a few registers more, as
 * YJIT's does when it calls its compiler.
 */
#pragma once

#include "unwind/step.h"

/* After analysis has given `site`, and that has led to the attempt's caller. */
void shared_frame_note(struct walk *walk, struct site site, const struct attempt *attempt);
bool try_shared_frame(struct walk *walk, struct attempt *attempt);
