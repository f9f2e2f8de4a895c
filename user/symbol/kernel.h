/* Names for addresses in the running kernel, its modules and its BPF programs. */
#pragma once

#include "symbol/symbolizer.h"

/*
 * Does the work of symbolizer_resolve_kernel(). It visits every address even if it returns an
 * error, which tells why they have no names.
 */
struct error *kernel_resolve(enum symbol_detail detail, const uint64_t *addresses, size_t count,
			     kernel_symbol_visitor *visit, void *context);
