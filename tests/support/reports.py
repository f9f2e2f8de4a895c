"""The answers of `plumbline report`."""

import json
from collections import Counter

from support.tools import plumbline


def report(path, *arguments):
    return json.loads(plumbline("report", "--json", path, *arguments).stdout)


def diff(old, new, *arguments):
    return json.loads(plumbline("report", "--json", "--diff", old, new, *arguments).stdout)


def measured_stacks(path, measure):
    """The measure by `outermost;...;leaf`."""
    folded, stacks = path.with_name("measured.folded"), Counter()
    plumbline("convert", path, "--measure", measure, "-o", folded)
    for line in folded.read_text().splitlines():
        stack, _, value = line.partition(";")[2].rpartition(" ")
        stacks[stack] += int(value)
    return stacks


def changed(rows):
    return {row["function"]: row["verdict"] for row in rows
            if row["verdict"] in ("slower", "faster")}
