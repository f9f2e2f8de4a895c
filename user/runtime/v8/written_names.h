/* V8's names in perf maps and jitdumps: "KIND:<tier mark>FUNCTION FILE:LINE:COLUMN". */
#pragma once

#include "runtime/runtime.h"

/* As `describe` in `struct runtime`. */
bool v8_describe(char *name, struct script_code *code);
