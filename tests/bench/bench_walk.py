"""The cost of a frame once its rule is cached, beside the C library's backtrace()."""

import statistics

from measure import TOOLS, heading, measure, spread, target

heading("Walking a stack (CPU nanoseconds a frame)")
for depth in (10, 100, 1000):
    costs: dict[str, list[float]] = {"plumbline": [], "backtrace": []}
    for _round in range(5):
        rows = [line.split() for line in
                measure([TOOLS / "walk_speed", str(depth)]).output.splitlines()]
        if rows[0][1] != rows[1][1]:
            raise RuntimeError(f"the two walks found different numbers of frames: {rows}")
        for name, _, cost in rows:
            costs[name].append(float(cost))
    print(f"depth {depth}:", ", ".join(f"{name} {spread(each)}" for name, each in costs.items()))
    target("cost as a share of backtrace()'s", at_most=0.2,
           value=statistics.median(costs["plumbline"]) / statistics.median(costs["backtrace"]))
