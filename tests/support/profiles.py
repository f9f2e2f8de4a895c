"""Recording a command, and reading the profile independently of Plumbline's own reader."""

import functools
import gzip
import json
import re
import struct
from collections import Counter, namedtuple

from support.tools import OWN_PID_NAMESPACE, PLUMBLINE, need_root, run

# The outermost frames of a process and of a further thread, as regular expressions.
MAIN = r"^_start;(?:[^;]*libc_start[^;]*;)+main"
THREAD = r"^[^;]*clone[^;]*;start_thread"

ScriptFrame = namedtuple("ScriptFrame", "category file first_line line tier")


def rows(table):
    columns = {key: value for key, value in table.items() if isinstance(value, list)}
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def read_slab(data, index=None):
    """One slab of a JsonSlabs file, by default the root, with those that it refers to."""
    index = struct.unpack_from("<I", data, 16)[0] if index is None else index
    kind, offset, size = struct.unpack_from("<III", data, 20 + 12 * index)
    content = data[offset:offset + size]
    if kind < 10:
        return memoryview(content).cast("bBhHiIfdqQ"[kind]).tolist()
    return json.loads(content, object_hook=lambda found: (
        read_slab(data, found["$s"]) if "$s" in found else found))


class Profile:
    def __init__(self, path):
        self.path = path
        data = path.read_bytes()
        data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
        self.json = read_slab(data) if data[2:6] == b"JSLB" else json.loads(data)
        self.meta, self.shared = self.json["meta"], self.json["shared"]
        self.strings = self.shared["stringArray"]

    def threads(self, name=""):
        return [thread for thread in self.json["threads"] if re.search(name, thread["name"])]

    @functools.cache
    def frames(self, stack):
        """The (function, category) pairs of a stack, outermost first."""
        stacks, frames = self.shared["stackTable"], self.shared["frameTable"]
        found = []
        while stack is not None:
            frame = stacks["frame"][stack]
            found.append((self.strings[self.shared["funcTable"]["name"][frames["func"][frame]]],
                          self.meta["categories"][frames["category"][frame]]["name"]))
            stack = stack - stacks["prefixOffset"][stack] if stacks["prefixOffset"][stack] else None
        return found[::-1]

    def folded(self, stack, kernel=False):
        return ";".join(name for name, kind in self.frames(stack) if kernel or kind != "Kernel")

    def stacks(self, thread="", idle=False, kernel=False, weighted=True):
        """Weights by `outermost;...;leaf`: of samples on a CPU or, with `idle`, of the others."""
        weights = Counter()
        for each in self.threads(thread):
            for sample in rows(each["samples"]):
                stack = sample["stack"]
                if stack is not None and (self.frames(stack)[-1][1] == "Idle") == idle:
                    weight = sample.get("weight", 1) if weighted else 1
                    weights[self.folded(stack, kernel)] += weight
        del weights[""]
        return weights

    def script_frames(self, name):
        """The frames of the script functions that have this name."""
        funcs, found = rows(self.shared["funcTable"]), set()
        for frame in rows(self.shared["frameTable"]):
            func, category = funcs[frame["func"]], self.meta["categories"][frame["category"]]
            if func["isJS"] and self.strings[func["name"]] == name:
                file = func["source"]
                names = self.shared["sources"]["filename"]
                found.add(ScriptFrame(
                    category["name"],
                    None if file is None else self.strings[names[file]],
                    func["lineNumber"], frame["line"],
                    category["subcategories"][frame["subcategory"]]))
        return found

    def markers(self, name, thread=""):
        return [marker for each in self.threads(thread) for marker in rows(each["markers"])
                if self.strings[marker["name"]] == name]

    def facts(self, section):
        return {entry["label"]: entry["value"] for each in self.meta["extra"]
                if each["label"] == section for entry in each["entries"]}


def weight_of(stacks, pattern):
    return sum(weight for stack, weight in stacks.items() if re.search(pattern, stack))


def assert_stacks(stacks, pattern, among="", share=0.99, at_least=50):
    """Of the stacks that match `among`, which must be many, nearly all match `pattern`."""
    judged = Counter({stack: n for stack, n in stacks.items() if re.search(among, stack)})
    wrong = Counter({stack: n for stack, n in judged.items() if not re.search(pattern, stack)})
    assert judged.total() >= at_least, stacks.most_common(5)
    assert wrong.total() <= (1 - share) * judged.total(), (judged.total(), wrong.most_common(5))


def record(folder, *arguments, **options):
    """Run `plumbline record ARGUMENTS` in `folder`; `.stderr` of the result has its summary."""
    need_root()
    path = folder / "profile.json.gz"
    done = run(*OWN_PID_NAMESPACE, PLUMBLINE, "record", "-o", path, *arguments, cwd=folder,
               **options)
    profile = Profile(path)
    profile.stdout, profile.stderr = done.stdout, done.stderr
    return profile
