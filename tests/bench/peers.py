"""Recording a command with Plumbline, samply or perf, and reading each one's stacks alike."""

import gzip
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from measure import PLUMBLINE, Usage, measure

RATE_HZ = 1000
OWN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
PARANOID = "/proc/sys/kernel/perf_event_paranoid"

# Samples on a CPU, by their frames as `outermost;...;leaf`.
Stacks = Counter[str]
# While the kernel starts or ends a program, a thread has no user stack.
NO_USER_STACK = r"^$|do_exit|execve"
ROOTS = r"libc_start|start_thread|dl_start|dl_init|clone3"

os.environ["DEBUGINFOD_URLS"] = ""


def isolated(command: Sequence[str | Path], folder: Path) -> Usage:
    return measure([*OWN_PID_NAMESPACE, *command], folder)


def plumbline_command(command: Sequence[str], rate_hz: int, *options: str) -> list[str]:
    return [str(PLUMBLINE), "record", "-q", "-F", str(rate_hz), "-o", "own.json.gz", *options,
            "--", *command]


def perf_record_command(command: Sequence[str], rate_hz: int, *options: str) -> list[str]:
    """With the most stack that perf can copy."""
    return ["perf", "record", "-q", "-N", "-m", "16M", "-e", "cpu-clock", "-F", str(rate_hz),
            "--call-graph", "dwarf,65528", "-o", "perf.data", *options, "--", *command]


def perf_command(command: Sequence[str], rate_hz: int, inline: bool = False) -> list[str]:
    """perf names functions only, unless asked: with inline frames it takes minutes."""
    detail = "--inline" if inline else "--no-inline"
    script = f'"$@" && exec perf script -i perf.data {detail} -F comm,ip,sym > perf.txt'
    return ["sh", "-c", script, "sh", *perf_record_command(command, rate_hz)]


def samply_command(command: Sequence[str], rate_hz: int) -> list[str]:
    """With no hardware counters samply wants a low perf_event_paranoid, even from root.

    It sees a file of its own there, so the machine's setting stays as it is.
    """
    script = f'echo 1 > paranoid && mount --bind paranoid {PARANOID} && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", "samply", "record", "--save-only",
            "--rate", str(rate_hz), "--unstable-presymbolicate", "-o", "samply.json.gz", "--",
            *command]


def plumbline_stacks(folder: Path) -> Stacks:
    measure([PLUMBLINE, "convert", "own.json.gz", "-o", "own.folded"], folder)
    stacks = Stacks()
    for line in (folder / "own.folded").read_text().splitlines():
        stack, _, weight = line.rpartition(" ")
        if not re.search(r";\[(sleeping|waiting for [^;]*)\]$", stack):
            stacks[stack] += int(weight)
    return stacks


def perf_stacks(folder: Path) -> Stacks:
    stacks = Stacks()
    for sample in filter(str.strip, (folder / "perf.txt").read_text().split("\n\n")):
        frames = re.findall(r"^\t\s*([0-9a-f]+) (.*)$", sample, re.MULTILINE)
        stacks[";".join(name for pc, name in frames[::-1] if not int(pc, 16) >> 63)] += 1
    return stacks


def samply_names(thread: Any, libs: Any, symbols: dict[tuple[str, int], str]) -> Iterator[str]:
    """The name of each frame of a thread."""
    frames, funcs = thread["frameTable"], thread["funcTable"]
    for func, address in zip(frames["func"], frames["address"]):
        resource = funcs["resource"][func]
        lib = libs[thread["resourceTable"]["lib"][resource]] if resource >= 0 else {}
        yield symbols.get((lib.get("codeId", ""), address), "?")


def samply_stacks(folder: Path) -> Stacks:
    profile = json.loads(gzip.decompress((folder / "samply.json.gz").read_bytes()))
    sidecar = json.loads((folder / "samply.json.syms.json").read_text())
    symbols = {(lib["code_id"], address): sidecar["string_table"][lib["symbol_table"][i]["symbol"]]
               for lib in sidecar["data"] for address, i in lib["known_addresses"]}
    stacks = Stacks()
    for thread in profile["threads"]:
        names = list(samply_names(thread, profile["libs"], symbols))
        paths: list[str] = []
        for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            paths.append(names[frame] if prefix is None else f"{paths[prefix]};{names[frame]}")
        samples = thread["samples"]
        for stack, cpu in zip(samples["stack"], samples["threadCPUDelta"]):
            if cpu and stack is not None:
                stacks[paths[stack]] += 1
    return stacks


def true_share(stacks: Stacks, own_function: str, callers: str) -> float:
    """Of the stacks, those that reach a root and, where they hold `own_function`, its callers."""
    def is_true(stack: str) -> bool:
        return bool(re.search(ROOTS, stack) and "[incomplete" not in stack
                    and (own_function not in stack or re.search(callers, stack)))

    judged = {stack: n for stack, n in stacks.items() if not re.search(NO_USER_STACK, stack)}
    return sum(n for stack, n in judged.items() if is_true(stack)) / (sum(judged.values()) or 1)


class Profiler(NamedTuple):
    # All the work up to a file with names, given the command and the rate.
    command: Callable[[Sequence[str], int], list[str]]
    read_stacks: Callable[[Path], Stacks]

    def stacks(self, command: Sequence[str], folder: Path) -> Stacks:
        isolated(self.command(command, RATE_HZ), folder)
        return self.read_stacks(folder)


def profilers() -> dict[str, Profiler]:
    """Plumbline, and the peers that are installed; a missing one is named."""
    found = {"plumbline": Profiler(plumbline_command, plumbline_stacks),
             "samply": Profiler(samply_command, samply_stacks),
             "perf": Profiler(perf_command, perf_stacks)}
    for name in "samply", "perf":
        if not shutil.which(name):
            print(f"{name} is not installed, so it is left out")
            del found[name]
    return found
