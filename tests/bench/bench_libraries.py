"""The share of complete stacks in libraries that are rich in assembly, beside samply and perf.

A stack is complete if it reaches the C library's code that starts a process or a thread. In the
project's own program it must also hold the callers that the source gives it.
"""

import tempfile
from pathlib import Path

from library_work import prepare
from measure import heading, target
from peers import profilers, true_share


def main() -> None:
    heading("Complete stacks under real work")
    rivals = profilers()
    with tempfile.TemporaryDirectory() as folder:
        for name, work in prepare(Path(folder)).items():
            stacks = {rival: profiler.stacks(work.command, Path(folder))
                      for rival, profiler in rivals.items()}
            shares = {rival: 100 * true_share(stacks[rival], "work_", work.callers)
                      for rival in rivals}
            print(f"{name}:", ", ".join(f"{rival} {share:.1f}% of {stacks[rival].total()}"
                                        for rival, share in shares.items()))
            target(f"{name}, % complete", shares["plumbline"], at_least=99)


if __name__ == "__main__":
    main()
