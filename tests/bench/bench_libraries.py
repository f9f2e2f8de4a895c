"""The share of complete stacks in libraries that are rich in assembly, beside samply and perf.

A stack is complete if it reaches the C library's code that starts a process or a thread. In the
project's own program it must also hold the callers that the source gives it.
"""

import re
import tempfile
from pathlib import Path

from library_work import Work, prepare
from measure import heading, target
from peers import Stacks, profilers

# While the kernel starts or ends a program, a thread has no user stack.
NO_USER_STACK = r"^$|do_exit|execve"
ROOTS = r"libc_start|start_thread|_dl_start|_dl_init"


def percent_complete(stacks: Stacks, work: Work) -> float:
    def is_complete(stack: str) -> bool:
        is_in_work = work.callers and "work_" in stack
        return bool(re.search(ROOTS, stack) and "[incomplete" not in stack
                    and (not is_in_work or re.search(work.callers, stack)))

    judged = {stack: n for stack, n in stacks.items() if not re.search(NO_USER_STACK, stack)}
    return 100 * sum(n for stack, n in judged.items() if is_complete(stack)) / sum(judged.values())


def main() -> None:
    heading("Complete stacks under real work")
    rivals = profilers()
    with tempfile.TemporaryDirectory() as folder:
        for name, work in prepare(Path(folder)).items():
            stacks = {rival: profiler.stacks(work.command, Path(folder))
                      for rival, profiler in rivals.items()}
            shares = {rival: percent_complete(stacks[rival], work) for rival in rivals}
            print(f"{name}:", ", ".join(f"{rival} {share:.1f}% of {stacks[rival].total()}"
                                        for rival, share in shares.items()))
            target(f"{name}, % complete", shares["plumbline"], at_least=99)


if __name__ == "__main__":
    main()
