"""Recording a command with Plumbline, samply or perf, and reading each one's stacks alike."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from measure import PLUMBLINE

RATE_HZ = 1000
OWN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
PARANOID = "/proc/sys/kernel/perf_event_paranoid"

# Samples on a CPU, by their frames as `outermost;...;leaf`.
Stacks = Counter[str]
Recorder = Callable[[Sequence[str], Path], Stacks]


def plumbline_command(command: Sequence[str], output: str, *options: str) -> list[str]:
    return [str(PLUMBLINE), "record", "-q", "-F", str(RATE_HZ), "-o", output, *options, "--",
            *command]


def perf_command(command: Sequence[str], output: str, *options: str) -> list[str]:
    """With the most stack that perf can copy."""
    return ["perf", "record", "-q", "-N", "-m", "16M", "-e", "cpu-clock", "-F", str(RATE_HZ),
            "--call-graph", "dwarf,65528", "-o", output, *options, "--", *command]


def samply_command(command: Sequence[str], output: str, *options: str) -> list[str]:
    """With no hardware counters samply wants a low perf_event_paranoid, even from root.

    It sees a file of its own there, so the machine's setting stays as it is.
    """
    script = f'echo 1 > paranoid && mount --bind paranoid {PARANOID} && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", "samply", "record", "--save-only",
            "--rate", str(RATE_HZ), "-o", output, *options, "--", *command]


def output_of(command: Sequence[str], folder: Path) -> str:
    done = subprocess.run([*OWN_PID_NAMESPACE, *command], cwd=folder, capture_output=True,
                          text=True, errors="replace", env=os.environ | {"DEBUGINFOD_URLS": ""})
    if done.returncode:
        raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr[-1000:]}")
    return done.stdout


def plumbline_stacks(command: Sequence[str], folder: Path) -> Stacks:
    output_of(plumbline_command(command, "own.folded", "--no-off-cpu"), folder)
    stacks = Stacks()
    for line in (folder / "own.folded").read_text().splitlines():
        stack, _, weight = line.rpartition(" ")
        stacks[stack] += int(weight)
    return stacks


def perf_stacks(command: Sequence[str], folder: Path) -> Stacks:
    output_of(perf_command(command, "perf.data"), folder)
    text = output_of(["perf", "script", "-i", "perf.data", "--no-inline", "-F", "comm,ip,sym"],
                     folder)
    stacks = Stacks()
    for sample in text.strip().split("\n\n"):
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


def samply_stacks(command: Sequence[str], folder: Path) -> Stacks:
    output_of(samply_command(command, "samply.json", "--unstable-presymbolicate"), folder)
    profile = json.loads((folder / "samply.json").read_text())
    sidecar = json.loads((folder / "samply.syms.json").read_text())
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


def recorders() -> dict[str, Recorder]:
    """Plumbline, and the peers that are installed; a missing one is named."""
    found: dict[str, Recorder] = {"plumbline": plumbline_stacks}
    for name, recorder in ("samply", samply_stacks), ("perf", perf_stacks):
        if shutil.which(name):
            found[name] = recorder
        else:
            print(f"{name} is not installed, so it is left out")
    return found
