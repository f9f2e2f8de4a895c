/*
 * Whether a kernel can record, judged by the types that it describes. Its version says little, as
 * vendors bring years of BPF to a kernel that keeps its number.
 */
#pragma once

#include <bpf/btf.h>

#include "base/error.h"

/* As KERNEL_VERSION() packs it. */
uint32_t kernel_version(void);
/* An error that names the features that recording needs and the kernel lacks, if any. */
struct error *kernel_check_features(const struct btf *types);
/* `types` may be NULL from 5.19 on. */
bool kernel_can_lock_up(uint32_t version, const struct btf *types);
