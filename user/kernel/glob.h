/* Compiling a shell pattern into the automaton that the BPF programs match names with. */
#pragma once

#include "abi/control.h"
#include "base/error.h"

/* Each of the parts takes over where the one before it ends. */
struct error *glob_compile(const char *pattern, enum verdict verdict, struct glob *parts,
			   int count);
