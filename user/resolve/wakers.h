/*
 * Telling interrupts from threads among wakers. A timer or a device wakes a thread from whatever
 * task it happened to interrupt, which only the names in the kernel stack reveal.
 */
#pragma once

#include "profile/profile.h"

/* Credits such wake-ups to "interrupt", with the part of the stack that is the interrupt's. */
void resolve_wakers(struct profile *profile);
