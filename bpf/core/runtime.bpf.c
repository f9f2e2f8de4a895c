/* SPDX-License-Identifier: MIT OR GPL-2.0 */
#include "core/runtime.h"

uint64_t runtime_executables[RUNTIME_EXECUTABLE_SLOTS] CORE_VARIABLE;

__noinline int learn_current_runtime(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of(task);

	if (state)
		learn_runtime(task, state);
	return 0;
}
