"""Small profiles with known contents, written without any of Plumbline's code."""

import json

CATEGORIES = ["Other", "User", "Kernel", "Idle", "Label", "Script"]
WAKEUP_SCHEMA = {"name": "Wakeup", "display": ["marker-table"],
                 "fields": [{"key": "waker", "format": "string"}]}


def frame(name, lib="app", category="User", file=None, line=None, address=16):
    return name, lib, category, file, line, address if lib else -1


def pseudo_frame(name, category="Other"):
    return frame(name, None, category)


def table(rows, *keys, **constants):
    rows = list(rows)
    return ({key: [row[i] for row in rows] for i, key in enumerate(keys)}
            | {key: [value] * len(rows) for key, value in constants.items()}
            | {"length": len(rows)})


def intern(rows, row):
    return rows.setdefault(row, len(rows))


class MadeUp:
    """A stack is "main;work", or a list of names and frame()s, outermost first."""

    def __init__(self, interval_ms=1, start_unix_ms=0):
        self.interval_ms, self.start_unix_ms = interval_ms, start_unix_ms
        self.strings, self.libs, self.sources = {}, {}, {}
        self.funcs, self.frames, self.stacks = {}, {}, {}
        self.threads, self.facts = [], []
        self.lib_details = {}  # by name: members of its entry in `libs`
        self.processes = {}  # by pid, as 7 or "7.1": (parent, start, end); all or none of them
        self.end_ms = 1

    def add_frame(self, name, lib, category, file, line, address):
        lib = intern(self.libs, lib) if lib else -1
        source = intern(self.sources, (intern(self.strings, file),)) if file else None
        func = intern(self.funcs, (intern(self.strings, name), lib, source, category == "Script"))
        return intern(self.frames, (func, lib, CATEGORIES.index(category), line, address))

    def add_stack(self, frames):
        stack = None
        for each in frames.split(";") if isinstance(frames, str) else frames:
            row = self.add_frame(*(frame(each) if isinstance(each, str) else each))
            stack = intern(self.stacks, (stack, row))
        return stack

    def thread(self, samples, name="main", process="app", pid=1, markers=()):
        """`samples` are (stack, weight); `markers` (name, phase, start, end, stack, waker)."""
        rows, time = [(None, 0, 0, 0)], 0
        for frames, weight in samples:
            spent_ms = weight * self.interval_ms
            time += spent_ms
            is_idle = not isinstance(frames[-1], str) and frames[-1][2] == "Idle"
            rows.append((self.add_stack(frames), time, weight, 0 if is_idle else spent_ms * 1e6))
        self.end_ms = max(self.end_ms, time + 1)
        marker_rows = [
            (intern(self.strings, marker), phase, start, end,
             {"type": "Wakeup", "waker": waker, "cause": {"stack": self.add_stack(frames)}}
             if frames else None)
            for marker, phase, start, end, frames, waker in markers]
        self.threads.append({
            "pid": str(pid), "tid": 100 + len(self.threads), "name": name, "processName": process,
            "processType": "default", "isMainThread": False, "processStartupTime": 0,
            "processShutdownTime": None, "registerTime": 0, "unregisterTime": None,
            "pausedRanges": [],
            "samples": table(rows, "stack", "time", "weight", "threadCPUDelta")
            | {"weightType": "samples"},
            "markers": table(marker_rows, "name", "phase", "startTime", "endTime", "data",
                             category=0)})
        return self

    def recorded(self, command=None):
        """As by Plumbline: while a command ran, or else for some time."""
        self.facts.append(("Settings", "sampling.rate", "string", str(1000 / self.interval_ms)))
        self.facts += [("Settings", "targets.command", "string", command)] if command else []
        return self

    def shared(self):
        return {
            "stackTable": table(((row, 0 if parent is None else i - parent)
                                 for i, (parent, row) in enumerate(self.stacks)),
                                "frame", "prefixOffset"),
            "frameTable": table(self.frames, "func", "lib", "category", "line", "address",
                                inlineDepth=0, subcategory=0, nativeSymbol=None, column=None,
                                innerWindowID=0, originalLocation=None),
            "funcTable": table(self.funcs, "name", "resource", "source", "isJS",
                               relevantForJS=False, lineNumber=None, columnNumber=None,
                               originalLocation=None),
            "resourceTable": table(((intern(self.strings, lib),) for lib in self.libs), "name",
                                   host=None, type=1),
            "nativeSymbols": table([], "libIndex", "address", "name", "functionSize"),
            "sources": table(self.sources, "filename", id=None, startLine=1, startColumn=1,
                             sourceMapURL=None, content=None),
            "sourceLocationTable": table([], "source", "line", "column"),
            "stringArray": list(self.strings)}

    def save(self, path):
        meta = {
            "preprocessedProfileVersion": 70, "symbolicated": True, "version": 36,
            "processType": 0, "stackwalk": 1, "product": "made up", "interval": self.interval_ms,
            "startTime": self.start_unix_ms, "profilingStartTime": 0,
            "profilingEndTime": self.end_ms,
            "categories": [{"name": name, "color": "grey", "subcategories": ["Other"]}
                           for name in CATEGORIES],
            "sampleUnits": {"time": "ms", "eventDelay": "ms", "threadCPUDelta": "ns"},
            "markerSchema": [WAKEUP_SCHEMA],
            "extra": [{"label": section,
                       "entries": [{"label": label, "format": kind, "value": value}]}
                      for section, label, kind, value in self.facts]}
        libs = [{"arch": "x86_64", "name": name, "path": name, "debugName": name,
                 "debugPath": name, "breakpadId": "0" * 33, "codeId": None}
                | self.lib_details.get(name, {}) for name in self.libs]
        whole = {"meta": meta, "libs": libs, "shared": self.shared(), "threads": self.threads}
        if self.processes:
            whole["plumbline"] = {
                "formatVersion": 1, "threads": [{"identity": "1"} for _ in self.threads],
                "processes": [{"pid": str(pid), "name": f"p{pid}", "commandLine": f"run {pid}",
                               "identity": "1", "parentPid": parent,
                               "startTime": start, "endTime": end}
                              for pid, (parent, start, end) in self.processes.items()]}
        path.write_text(json.dumps(whole))
        return path
