"""The answers of `plumbline report --diff`."""

import json

from support.tools import plumbline


def diff(old, new, *arguments):
    return json.loads(plumbline("report", "--json", "--diff", old, new, *arguments).stdout)


def changed(rows):
    return {row["function"]: row["verdict"] for row in rows
            if row["verdict"] in ("slower", "faster")}
