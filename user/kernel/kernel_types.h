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

DEFINE_CLEANUP(struct btf *, btf__free)

struct error *kernel_types_read(struct btf **out);
/* Writes a BTF file with the kernel's version of each struct in `own`. */
struct error *kernel_types_subset(const struct btf *own, FILE *out);
