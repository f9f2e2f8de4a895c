/* The layouts of CPython's structures on 64-bit Linux. A test compares them with the headers. */
#pragma once

#include "base/reader.h"
#include "runtimes/python/abi.h"

/* `version` is as PY_VERSION_HEX, and `runtime` is _PyRuntime in the file. False if unknown. */
bool python_find_layout(uint32_t version, struct bytes runtime, struct python_layout *out);
