/*
 * Names in a perf map. HotSpot's own has "RESULT package.Class.method(PARAMETERS)". Agents write
 * "Lpackage/Class;::method", and join those that are inlined in it with "->".
 */
#pragma once

#include "runtime/runtime.h"

bool jvm_describe(char *name, struct script_code *code);
