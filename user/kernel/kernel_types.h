/*
 * The few kernel types that the BPF programs use, cut out of the kernel's description of them all.
 *
 * libbpf searches that whole description once for each type, which would be a quarter of what it
 * takes to start. Given this subset instead, it makes the same relocations.
 */
#pragma once

#include <bpf/btf.h>

#include "base/error.h"

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* Opens a BTF file in memory with the kernel's version of each struct in `own`. */
struct error *kernel_types_subset(const struct btf *own, int *fd);
