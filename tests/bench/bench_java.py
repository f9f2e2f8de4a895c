"""What Java frames cost, and how complete they are on javac, beside the JVM's Flight Recorder.

Arguments pick parts: `cost` or `javac`.
"""

import functools
import math
import re
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from statistics import median

from bench_runtimes import read_folded
from measure import PLUMBLINE, PROGRAMS, ROOT, heading, interleaved, measure, spread, target
from peers import isolated

JDK = ROOT / "build/java25/lib/jvm"
RECORD = [str(PLUMBLINE), "record", "-q", "--no-off-cpu", "--no-kernel-stacks", "-o", "p.folded"]
# Twice, once the JVM is warm: the CPU time of all its parent's threads, and of the JVM's.
TIMED = """"$@" &
look() { for pid in $PPID $!; do
    awk '{ n += $1 } END { printf "%.0f\\n", n }' /proc/$pid/task/*/schedstat; done; }
sleep 1.5; look; sleep 3; look; kill $!"""


def sample_us(folder: Path, flag: str, *options: str) -> float:
    """With frame pointers, the stacks are as deep without Java frames as with them."""
    java = ["java", "-XX:+PreserveFramePointer", flag, "Scenes", "deep", "600"]
    output = isolated([*RECORD, *options, "--", "sh", "-c", TIMED, "sh", *java], folder).output
    ours, theirs, ours_after, theirs_after = map(int, re.findall(r"^\d+$", output, re.MULTILINE))
    return 1000 * (ours_after - ours) / (theirs_after - theirs)


def cost(folder: Path) -> None:
    heading("Microseconds a sample of 50 Java frames, in all of Plumbline's threads")
    measure(["javac", "-encoding", "UTF-8", "-d", folder, PROGRAMS / "runtimes/Scenes.java"])
    for name, flag in ("interpreted", "-Xint"), ("compiled", "-XX:-Inline"):
        runs = interleaved({"on": functools.partial(sample_us, folder, flag),
                            "off": functools.partial(sample_us, folder, flag, "--no-java")}, 3)
        print(f"{name:12} with {spread(runs['on'])}, without {spread(runs['off'])}")
        target(f"{name}: microseconds added", median(runs["on"]) - median(runs["off"]), at_most=5)


def total_shares(stacks: Counter[str]) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for stack, count in stacks.items():
        counts.update(dict.fromkeys({frame.partition("(")[0] for frame in stack.split(";")}, count))
    return {name: count / stacks.total() for name, count in counts.most_common()}


def compare_with_recorder(folder: Path, stacks: Counter[str]) -> None:
    """The Flight Recorder samples only threads that are running Java code."""
    text = measure([JDK / "bin/jfr", "print", "--events", "jdk.ExecutionSample",
                    "--stack-depth", "2048", "f.jfr"], folder).output
    recorded = Counter(";".join(re.findall(r"^ +([\w.$<>]+)\(", event, re.MULTILINE))
                       for event in text.split("jdk.ExecutionSample") if "javac.Main.main" in event)
    ours = total_shares(Counter({
        stack: count for stack, count in stacks.items() if "javac.Main.main" in stack and
        re.search(r"(\)|vtable chunks|adapters|Interpreter)$", stack)}))
    theirs = [each for each in total_shares(recorded).items() if each[1] < 0.9][:20]
    for name, share in theirs:
        print(f"{name[-60:]:62}{ours.get(name, 0):8.1%}{share:8.1%}")
    target(f"the largest difference from {recorded.total()} samples, in standard errors",
           max(abs(ours.get(name, 0) - share) / math.sqrt(share * (1 - share) / recorded.total())
               for name, share in theirs), at_most=3)


def javac(folder: Path) -> None:
    heading("javac on java.util: total shares here and in the Flight Recorder")
    if not JDK.exists():
        print("skipped: `make javas` needs micromamba")
        return
    with zipfile.ZipFile(JDK / "lib/src.zip") as archive:
        names = [name for name in archive.namelist()
                 if re.match(r"java.base/java/util/.*java$", name)]
        archive.extractall(folder, names)
    isolated([*RECORD, "--", JDK / "bin/javac", "-J-XX:FlightRecorderOptions=stackdepth=2048",
              "-J-XX:StartFlightRecording=filename=f.jfr,settings=none,"
              "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=5ms", "-nowarn",
              "--patch-module", "java.base=java.base", "-d", "out", *names], folder)
    stacks = read_folded(folder / "p.folded")
    java = Counter({stack: count for stack, count in stacks.items()
                    if re.search(r"call_stub|\[incomplete", stack)})
    frames: Counter[bool] = Counter()
    for stack, count in java.items():
        for frame in re.findall(r";(0x\w+|\[unknown Java|[\w$]+\.[\w.$<>]+\()", stack):
            frames[frame.endswith("(")] += count
    target(f"percent complete, of {java.total()} stacks with Java",
           100 * sum(java[stack] for stack in java if "[incomplete" not in stack) / java.total(),
           at_least=99.5)
    target("percent of Java frames named", 100 * frames[True] / frames.total(), at_least=99)
    compare_with_recorder(folder, stacks)


if __name__ == "__main__":
    parts = {"cost": cost, "javac": javac}
    with tempfile.TemporaryDirectory() as temporary:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(temporary))
