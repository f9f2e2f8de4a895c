"""Comparing JavaScript stacks with those that `node --cpu-prof` saw in the same run."""

import json
import re
from collections import Counter

from support.profiles import rows
from support.tools import BUILD

MODULES = BUILD / "node/node_modules"
TSC = MODULES / "typescript/lib/_tsc.js"


def script_stacks(profile, idle=False, without_collector=False):
    """
    Weights by stack, each frame of which is (name, file, first line, line, tier). Node's own
    profiler charges the garbage collector's time to no function.
    """
    stacks, funcs = profile.shared["stackTable"], rows(profile.shared["funcTable"])
    files = [profile.strings[name] for name in profile.shared["sources"]["filename"]]
    frames = []
    for frame in rows(profile.shared["frameTable"]):
        func, category = funcs[frame["func"]], profile.meta["categories"][frame["category"]]
        frames.append(((profile.strings[func["name"]],
                        None if func["source"] is None else files[func["source"]],
                        func["lineNumber"], frame["line"],
                        category["subcategories"][frame["subcategory"]]),) if func["isJS"] else ())
    paths = []
    for index, (frame, offset) in enumerate(zip(stacks["frame"], stacks["prefixOffset"])):
        paths.append((paths[index - offset] if offset else ()) + frames[frame])
    weights = Counter()
    for thread in profile.threads():
        for sample in rows(thread["samples"]):
            stack = sample["stack"]
            if stack is None or (profile.frames(stack)[-1][1] == "Idle") != idle:
                continue
            if not without_collector or "Heap::CollectGarbage" not in profile.folded(stack):
                weights[paths[stack]] += sample.get("weight", 1)
    return weights


def named_share(profile):
    """Of the samples' script frames. One without a name is an address, or says so."""
    unnamed = sum(weight * len(re.findall(r"(?:^|;)(?:0x|\(unreadable)", stack))
                  for stack, weight in profile.stacks().items())
    stacks = script_stacks(profile)
    return 1 - unnamed / sum(weight * len(stack) for stack, weight in stacks.items())


def totals_of(stacks, file):
    """Each function's samples, with its callees', by (name, first line); and under None, all."""
    totals = Counter()
    for stack, weight in stacks.items():
        if functions := {(frame[0], frame[2]) for frame in stack if frame[1] == str(file)}:
            totals.update(dict.fromkeys([None, *functions], weight))
    return totals


def read_cpu_profile(path):
    """In the form of script_stacks(), as far as it goes."""
    profile = json.loads(path.read_text())
    paths, stacks = {profile["nodes"][0]["id"]: ()}, Counter()
    for node in profile["nodes"]:
        call = node["callFrame"]
        paths[node["id"]] += ((call["functionName"] or "(anonymous)",
                               call["url"].removeprefix("file://"), call["lineNumber"] + 1),)
        paths.update(dict.fromkeys(node.get("children", []), paths[node["id"]]))
    for sample in profile["samples"]:
        stacks[paths[sample]] += 1
    return stacks
