"""The answers of `plumbline report`."""

import json

from support.tools import plumbline


def report(path, *arguments):
    return json.loads(plumbline("report", "--json", path, *arguments).stdout)


def diff(old, new, *arguments):
    return json.loads(plumbline("report", "--json", "--diff", old, new, *arguments).stdout)


def changed(rows):
    return {row["function"]: row["verdict"] for row in rows
            if row["verdict"] in ("slower", "faster")}
