/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The variables that all programs share. This file is linked first into every object, so they have
 * the same places in each, and a runtime's object can use the core's map of them.
 */
#include "core/shared.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
const volatile struct bpf_settings settings = { 0 };
struct bpf_status status;
struct cpu_seat cpu_seats[CPU_LIMIT];
