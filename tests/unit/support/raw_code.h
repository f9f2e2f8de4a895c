/* Arbitrary bytes as code, for the tests of what holds whatever the input. */
#pragma once

#include "analysis/derive.h"
#include "base/reader.h"

/*
 * Analyses `bytes` at an offset, and aborts unless the result is a refusal or a well-formed rule.
 * Returns whether there was a rule, and adds to `lookups` how often the code was asked for.
 */
bool analyze_raw_code(const struct arch *arch, struct analysis_scratch *scratch, struct bytes bytes,
		      size_t offset, bool after_call, uint64_t *lookups);
