/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Why a task is off its CPU. */
#pragma once

#include "shared.h"

static __always_inline enum wait_reason wait_reason_of(struct task_struct *task, bool is_runnable)
{
	if (is_runnable)
		return WAIT_CPU;
	return BPF_CORE_READ_BITFIELD(task, in_iowait) ? WAIT_IO : WAIT_SLEEPING;
}
