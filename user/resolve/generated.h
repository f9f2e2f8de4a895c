/*
 * Naming generated code. One address holds different code at different times, so each sample's
 * stack is named by itself, and keeps that answer for as long as none of its code is replaced.
 */
#pragma once

#include "model/chunk.h"

/* Replaces the chunk's nodes with ones in which generated code is NODE_FRAME or NODE_NO_FILE. */
void resolve_generated(struct chunk *chunk);
