/*
 * Sites in generated code, by analysis of the process's own bytes. Such code comes and goes, so a
 * site is cached by the bytes at its address too, and serves only where they are the same.
 */
#pragma once

#include "unwind/unwinder.h"

struct site generated_site(struct unwinder *unwinder, const struct unwind_input *input,
			   uint64_t runtime_address, enum site_kind kind);
