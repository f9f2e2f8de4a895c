"""The JVMs that the tests record, and the program that they run."""

import os
import shutil
from pathlib import Path

import pytest

from support.tools import BUILD, PROGRAMS, build, need, run

# `make test-runtimes` sets the variable.
VERSIONS = [8, 11, 17, 21, 25] if os.environ.get("EVERY_RUNTIME") else [8, 17, 25]


def tool_of(version, name="java"):
    """17 stands for the system's."""
    path = shutil.which(name, path=None if version == 17 else BUILD / f"java{version}/bin")
    if not path:
        pytest.skip(f"Java {version} is not installed: `make javas` needs micromamba")
    return Path(path).resolve()


def build_scenes(folder, compiler="gcc"):
    """Returns the arguments with which any JVM runs them from that folder."""
    need("javac")
    run("javac", "--release", 8, "-encoding", "UTF-8", "-d", folder,
        PROGRAMS / "runtimes/Scenes.java")
    headers = tool_of(17, "javac").parents[1] / "include"
    library = build("runtimes/through_c.c", folder, "-shared", "-fPIC", f"-I{headers}",
                    f"-I{headers}/linux", compiler=compiler, name="through_c.so")
    return ["-XX:+PerfDisableSharedMem", f"-Dlibrary={library}", "-cp", str(folder), "Scenes"]


def jstack_frames(dump):
    """By thread, the (method, file, line) of each frame, outermost first."""
    threads = {}
    for section in dump.split("\n\n"):
        frames = threads.setdefault(section.split('"')[1], []) if section.startswith('"') else []
        for line in section.splitlines():
            if line.startswith("\tat "):
                method, _, place = line[4:-1].partition("(")
                file, _, number = place.rpartition("/")[2].partition(":")
                frames.insert(0, (method, file, int(number)) if number else (method, None, None))
    return threads


def resting_frames(profile, track):
    """The same from a profile, for a thread that never moved; and each frame's (tier, depth)."""
    shared, found, kinds = profile.shared, [], {}
    stacks, frames, funcs = shared["stackTable"], shared["frameTable"], shared["funcTable"]
    stack = (track["samples"]["stack"] or [None])[-1]
    while stack is not None:
        frame = stacks["frame"][stack]
        func, line = frames["func"][frame], frames["line"][frame]
        if funcs["isJS"][func]:
            method = profile.strings[funcs["name"][func]].partition("(")[0]
            file = line and profile.strings[shared["sources"]["filename"][funcs["source"][func]]]
            found.insert(0, (method, file and Path(file).name, line))
            tiers = profile.meta["categories"][frames["category"][frame]]["subcategories"]
            kinds[method] = tiers[frames["subcategory"][frame]], frames["inlineDepth"][frame]
        stack = stack - stacks["prefixOffset"][stack] if stacks["prefixOffset"][stack] else None
    return found, kinds
