"""What a daemon's window spends on a long perf map or jitdump, beside reading all of it."""

from statistics import median

from measure import TOOLS, heading, measure, spread, target

heading("Naming 1,000 addresses from a million entries (CPU milliseconds a window)")
for kind in "map", "dump":
    for order in "fresh", "reused", "scattered":
        whole, indexing, *later, index_kib = map(
            float, measure([TOOLS / "time_jit_names", kind, order]).output.split())
        print(f"{kind}, {order} addresses: first {whole:.0f}, second {indexing:.0f}, "
              f"later {spread(later)}; the index takes {index_kib:.0f} KiB")
        # No index of a bounded size helps if neighbours in memory are never near in the file.
        if order != "scattered":
            target("a later window, as a share of the first", median(later) / whole, at_most=0.15)
