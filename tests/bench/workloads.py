"""The programs that the cost benchmarks record, and the figures that they print."""

import re
from pathlib import Path

from measure import PROGRAMS, Usage, measure

SOURCE = "#include <regex>\nbool matches(char *s) { return std::regex_match(s, std::regex(s)); }\n"
SHORT_SOURCE = "#include <map>\nint count(std::map<int, int> &m) { return m[1]++; }\n"
REDIS = """
    redis-server --port 0 --unixsocket socket --save '' > /dev/null &
    until [ -S socket ]; do sleep 0.01; done
    redis-benchmark -s socket -n {} -t get --csv
    kill $!; wait"""


def prepare(folder: Path) -> None:
    for name in "charged", "gaps", "loads", "waits":
        measure(["gcc", "-O2", "-g", "-pthread", PROGRAMS / f"{name}.c", "-o", name], folder)
    (folder / "large.cc").write_text(SOURCE)
    (folder / "short.cc").write_text(SHORT_SOURCE)


def timed(*command: str) -> list[str]:
    """A command that ends by printing the CPU time of all its processes."""
    return ["./loads", "timed", *command]


def threads(count: int, depth: int, seconds: float) -> list[str]:
    return timed("./loads", "threads", str(count), str(depth), str(seconds))


def redis(requests: int) -> list[str]:
    return timed("sh", "-c", REDIS.format(requests))


def figure(usage: Usage, label: str) -> float:
    found = re.search(re.escape(label) + r"([\d.]+)", usage.output)
    assert found, usage.output
    return float(found[1])


def workload_cpu_s(usage: Usage) -> float:
    """This holds what a profiler does in the kernel, which runs in the workload's time."""
    return figure(usage, "workload cpu: ")


def own_cpu_s(usage: Usage) -> float:
    """What the profiler's own processes used."""
    return usage.cpu_s - workload_cpu_s(usage)
