/*
 * Recognises the short, fixed pieces of x86_64 code that often have no unwind table: signal
 * trampolines, linkage tables and thread starts. `struct arch` describes each function.
 */
#pragma once

#include "arch.h"

size_t x86_64_system_call_before(const struct code_view *code, uint64_t address);
bool x86_64_signal_rule(const struct code_view *code, uint64_t address, struct rule *rule);
bool i386_signal_rule(const struct code_view *code, uint64_t address, struct rule *rule);
bool x86_64_plt_rule(const struct code_view *code, uint64_t table_address, uint64_t address,
		     struct rule *rule);
bool x86_64_starts_thread(const struct code_view *code, uint64_t address, bool after_call);
bool x86_64_takes_address(const struct code_view *code, uint64_t address);
const uint8_t *x86_64_last_prologue(const uint8_t *code, size_t size);
const uint8_t *i386_last_prologue(const uint8_t *code, size_t size);
